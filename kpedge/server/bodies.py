"""A request's body of JSON, as the fields of a pydantic model. A field that is null counts as left out."""

import json
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from kpedge.server import connection
from kpedge.server.failures import Refusal

MAX_BYTES = 8_000_000

_Body = TypeVar("_Body", bound=BaseModel)


async def read(request: Request, kind: type[_Body]) -> _Body:
    chunks = connection.body(request, MAX_BYTES, "Upload long text to a pack.")
    body = b"".join([each async for each in chunks])
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "invalid_json", f"The body is not JSON ({error}). Send a JSON object.") from None
    if not isinstance(fields, dict):
        needed = ", ".join(name for name, field in kind.model_fields.items() if field.is_required())
        raise Refusal(400, "invalid_json", f"The body is not a JSON object. Send one, with {needed}.")
    try:
        return kind.model_validate({key: value for key, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        place = first["loc"][:1] if first["loc"][0] == "stop" else first["loc"]
        raise wrong(".".join(map(str, place)), first["msg"].removeprefix("Value error, ")) from None


def wrong(param: str, cause: str) -> Refusal:
    param = param.encode(errors="replace").decode()
    return Refusal(400, "invalid_value", f"{param}: {cause}.", param)
