"""The routes that list, fill and remove packs."""

import asyncio
import dataclasses
import tempfile
import unicodedata
from pathlib import PurePath

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from kpedge import storage
from kpedge.events import Event, Notice
from kpedge.results import Added
from kpedge.server import chat_request, connection
from kpedge.server.failures import Refusal
from kpedge.server.worker import Worker
from kpedge.workspace import Workspace

MAX_UPLOAD_BYTES = 500_000_000
# For this long, an upload reads its banks while others wait.
SHARE_SECONDS = 3.0


class Packs:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._workspace = worker, worker.workspace

    def listing(self, request: Request) -> Response:
        return JSONResponse({"object": "list", "data": list(map(dataclasses.asdict, self._workspace.packs()))})

    def models(self, request: Request) -> Response:
        names = [chat_request.MODEL, *(f"{chat_request.MODEL}:{pack.name}" for pack in self._workspace.packs())]
        models = {name: {"id": name, "object": "model", "created": 0, "owned_by": "kpedge"} for name in names}
        if not (name := request.path_params.get("name")):
            return JSONResponse({"object": "list", "data": list(models.values())})
        if name not in models:
            raise chat_request.no_model(name)
        return JSONResponse(models[name])

    def documents(self, request: Request) -> Response:
        files = self._workspace.show(request.path_params["name"]).files
        return JSONResponse({"object": "list", "data": list(map(dataclasses.asdict, files))})

    def remove(self, request: Request) -> Response:
        self._workspace.remove(name := request.path_params["name"])
        return JSONResponse({"name": name, "deleted": True})

    def remove_document(self, request: Request) -> Response:
        """By its path, or the end of that. Unlike on the command line, a name never stands for a folder."""
        pack, name = self._workspace.show(request.path_params["name"]), request.path_params["file"]
        paths = {file.path: unicodedata.normalize("NFC", PurePath(file.path).as_posix()) for file in pack.files}
        wanted = unicodedata.normalize("NFC", name)
        found = [path for path, plain in paths.items() if name == path or wanted == plain]
        found = found or [path for path, plain in paths.items() if plain.endswith(f"/{wanted}")]
        if not found:
            message = f"'{pack.name}' has no document '{name[:200]}'. GET /v1/packs/NAME/documents lists them."
            raise Refusal(404, "document_not_found", message)
        if found[1:]:
            message = f"'{pack.name}' has {len(found):,} documents called '{name}'. Give more of its path."
            raise Refusal(409, "ambiguous_document", message)
        self._workspace.remove(pack.name, documents=found)
        return JSONResponse({"name": pack.name, "document": found[0], "deleted": True})

    async def upload(self, request: Request) -> Response:
        if (lazy := request.query_params.get("lazy", "false").lower()) not in ("true", "false"):
            raise Refusal(400, "invalid_value", "lazy is true or false.", "lazy")
        if request.headers.get("content-type", "").startswith("multipart/form-data"):
            raise Refusal(415, "form_not_taken", "Send the file itself as the body, not a form: curl -T FILE URL")
        home, name, pack = self._workspace.home, request.path_params["file"], request.path_params["name"]
        notices: list[str] = []

        def listen(event: Event) -> None:
            if isinstance(event, Notice) and event.text not in notices:  # Work that made way says the same again.
                notices.append(event.text)

        storage.make_private_folder(home)
        with self._worker.admitted(), storage.writing_to(home), tempfile.TemporaryFile(dir=home) as file:
            async for chunk in connection.body(request, MAX_UPLOAD_BYTES, "Use `kpedge add` on the server."):
                file.write(chunk)

            def add(workspace: Workspace) -> Added:
                return workspace.add(contents={name: file}, pack=pack, lazy=lazy == "true")

            added = await connection.while_connected(request, self._worker.run(add, listen, share=SHARE_SECONDS))
        for problem in added.skipped:
            raise Refusal(422, "unreadable_document", f"{problem.path} {problem.reason}")
        now = dataclasses.asdict(await asyncio.to_thread(self._workspace.show, added.packs[0]))
        summary = {key: value for key, value in now.items() if key not in ("files", "pinned")}
        return JSONResponse(summary | {"notices": notices})
