"""The other programs. Each runs in a process of its own, and is given the very tokens that kpedge's model would see."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

SERVER = Path(__file__).parents[2] / "build" / "peer" / "bin" / "llama-server"


@dataclass(frozen=True)
class Engine:
    """What all contenders have in common. `flash` is what kpedge chose for this machine."""

    model: str
    threads: int
    flash: bool


@dataclass(frozen=True)
class Prompt:
    """The first `restored` tokens are the bank, and `state` is kpedge's file of them."""

    tokens: list[int]
    restored: int
    state: str | None = None

    @property
    def name(self) -> str:
        return xxhash.xxh3_64_hexdigest(json.dumps(self.tokens[: self.restored]).encode())


@dataclass(frozen=True)
class Run:
    first_ms: float
    total_ms: float
    tokens: int
    text: str

    @property
    def token_ms(self) -> float:
        return (self.total_ms - self.first_ms) / max(self.tokens - 1, 1)


class Script:
    """minimal.py or pickled.py."""

    def __init__(self, name: str, engine: Engine, cells: int) -> None:
        arguments = [Path(__file__).with_name(name), engine.model, engine.threads, int(engine.flash), cells]
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        self.process = subprocess.Popen([sys.executable, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=nothing)

    def ask(self, prompt: Prompt, limit: int) -> Run:
        assert self.process.stdin and self.process.stdout
        request = {"prompt": prompt.tokens, "restored": prompt.restored, "state": prompt.state, "limit": limit}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return Run(**json.loads(self.process.stdout.readline()))

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Server:
    """llama-server on loopback, with one slot. It keeps its saved slots in `folder`, apart for each cache layout."""

    def __init__(self, engine: Engine, flags: Sequence[str], cells: int, folder: Path) -> None:
        if not SERVER.exists():
            sys.exit("llama-server is not built. Run benchmarks/build_peer.sh first.")
        layout = [flags[at + 1] for at, flag in enumerate(flags) if flag in ("-fa", "-ctk", "-ctv")]
        self._folder = folder / "-".join(["slots", *layout])
        self._folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        command = [SERVER, "-m", engine.model, "-t", engine.threads, "-c", cells, "-np", 1, "--no-ui", "--offline"]
        command += ["--host", "127.0.0.1", "--port", self._port, "--slot-save-path", self._folder, *flags]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not self._is_up():
            if self.process.poll() is not None:
                sys.exit(f"llama-server does not start with {' '.join(flags)}.")
            time.sleep(0.005)

    def save(self, prompt: Prompt) -> None:
        if not (self._folder / prompt.name).exists():
            self._post("/completion", {"prompt": prompt.tokens[: prompt.restored], "n_predict": 0}).read()
            self._post("/slots/0?action=save", {"filename": prompt.name}).read()

    def ask(self, prompt: Prompt, limit: int, *, restore: bool = True, cache: bool = True) -> Run:
        """Without `restore`, the slot is used as the last request left it."""
        if restore:
            self.save(prompt)
        start, first, text = time.perf_counter(), 0.0, ""
        if restore:
            self._post("/slots/0?action=restore", {"filename": prompt.name}).read()
        request = {"prompt": prompt.tokens, "n_predict": limit, "stream": True, "cache_prompt": cache}
        for line in self._post("/completion", request | {"temperature": 0, "samplers": ["top_k"], "top_k": 1}):
            if line.startswith(b"data: "):
                event, now = json.loads(line[6:]), (time.perf_counter() - start) * 1000
                first, text = first or now, text + event["content"]
        assert not restore or event["timings"]["cache_n"] >= prompt.restored, "The server has read the bank again."
        return Run(first, now, event["tokens_predicted"], text)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _post(self, path: str, body: dict[str, Any]) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json", "Connection": "close"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response

    def _is_up(self) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        with contextlib.suppress(OSError), contextlib.closing(connection):
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False
