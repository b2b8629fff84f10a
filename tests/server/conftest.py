import asyncio
import contextlib
import socket
import threading

import openai
import pytest
import uvicorn

from kpedge.server import accounts, http, key_file
from kpedge.server.guard import Rules
from kpedge.server.worker import Worker


@pytest.fixture
def serve():
    """Starts a server on a thread of this process. Gives a client, with the server's `worker` on it."""
    with contextlib.ExitStack() as stack:

        def start(model=None, key=None, origins=(), unload_after=None, names=()):
            worker = stack.enter_context(contextlib.closing(Worker(model and str(model), unload_after)))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            rules = Rules(key or key_file.obtain(worker.workspace.home), names, origins, is_key_chosen=bool(key))
            server = uvicorn.Server(http.configuration(worker, rules))
            thread = threading.Thread(target=lambda: asyncio.run(server.serve([listener])))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            given = "none" if not key and accounts.can_tell() else rules.key
            direct = openai.DefaultHttpxClient(trust_env=False)
            client = stack.enter_context(openai.OpenAI(base_url=url, api_key=given, max_retries=0, http_client=direct))
            client.worker = worker
            return client

        yield start


@pytest.fixture
def client(serve, workspace, note):
    workspace.add(note)
    return serve()
