import asyncio
import contextlib
import threading

import openai
import pytest

from kpedge.events import Rank
from kpedge.server.follower import following
from kpedge.server.worker import Worker
from tests.support import NOTE, traces


def test_one_document_is_deleted(client, workspace, write, home, monkeypatch):
    write("docs/2024/safe.md", "The safe is behind the zanzibar painting.")
    folder = write("docs/2025/safe.md", "The safe was sold.").parent.parent
    workspace.add(folder, lazy=True)
    monkeypatch.chdir(folder)
    for name, status in {"safe.md": 409, "other.md": 404, "2024": 404, "": 404}.items():
        with pytest.raises(openai.APIStatusError) as caught:
            client.delete(f"/packs/docs/documents/{name}", cast_to=object)
        assert caught.value.status_code == status
    assert client.delete("/packs/docs/documents/2024/safe.md", cast_to=object)["deleted"]
    assert workspace.show("docs").documents == 1 and not traces(home, "zanzib")


def test_a_folder_is_followed_with_no_request(workspace, write):
    workspace.add(write("docs/note.txt", NOTE).parent)

    async def follow(worker):
        async with following(worker), asyncio.timeout(60):
            write("docs/new.txt", "The tide is at noon.")
            while workspace.show("docs").banks_ready < 2:
                await asyncio.sleep(0.05)

    with contextlib.closing(Worker(None)) as worker:
        asyncio.run(follow(worker))


def test_a_search_goes_on_while_a_sync_makes_way(workspace, write):
    workspace.add(write("docs/note.txt", NOTE).parent, lazy=True)
    write("docs/new.txt", "The tide is at noon.")
    has_begun, may_end = threading.Event(), threading.Event()

    async def search(worker):
        idle = asyncio.create_task(worker.run(lambda _: (has_begun.set(), may_end.wait(60)), rank=Rank.IDLE))
        await asyncio.to_thread(has_begun.wait, 60)
        urgent = asyncio.create_task(worker.run(lambda _: None))
        await asyncio.sleep(0)
        assert worker.workspace.queue.cancelled.value
        try:
            return await worker.run_beside(lambda each: each.search("tide"))
        finally:
            may_end.set()
            await asyncio.gather(idle, urgent)

    with contextlib.closing(Worker(None)) as worker:
        assert asyncio.run(search(worker))[0][0].text == "The tide is at noon."
