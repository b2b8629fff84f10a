"""The server is its owner's alone."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import pytest

from kpedge.server import accounts, http, key_file
from kpedge.server.guard import Rules
from tests.server.talk import call

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's tables.")
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot tell who calls.")
as_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="Only root can be another account.")

# It gives up root once all is imported, since the other account may not be able to read this Python.
OTHER_ACCOUNT = """
import encodings.idna, http.client, json, os, sys
port, requests = json.load(sys.stdin)
os.setuid(4321)
for method, path, headers in requests:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    print(json.dumps([response.status, json.load(response)]))
"""


def as_another_account(client, requests):
    given = json.dumps([client.base_url.port, requests])
    done = subprocess.run([sys.executable, "-c", OTHER_ACCOUNT], input=given, stdout=subprocess.PIPE, text=True)
    assert done.returncode == 0
    return [json.loads(line) for line in done.stdout.splitlines()]


@as_root
def test_another_account_is_refused_on_every_route_unless_it_has_the_key(client, home):
    routes = http.application(client.worker, Rules(None, [], [])).routes
    requests = [
        (method, route.path_format.format(name="note", file="a.txt"), {"Authorization": "Bearer none"})
        for route in routes
        for method in route.methods - {"HEAD"}
    ]
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as owners:
        requests.append(("GET", "/v1/packs", {"X-Forwarded-For": "{}:{}".format(*owners.getsockname())}))
        with_key = ("GET", "/v1/packs", {"Authorization": f"Bearer {key_file.obtain(home)}"})
        *refused, (status, packs) = as_another_account(client, [*requests, with_key])
    assert [(each[0], each[1]["error"]["type"]) for each in refused] == [(401, "authentication_error")] * len(requests)
    assert status == 200 and packs["data"][0]["name"] == "note"
    assert client.api_key == "none" and client.models.retrieve("kpedge:note")


@on_posix
def test_a_container_or_a_proxy_needs_the_key_even_if_the_owner_runs_it(serve, home):
    client = serve()
    for headers in ({"Host": "host.docker.internal:8000"}, {"X_Forwarded_For": "192.0.2.7"}, {"Forwarded": "for=_a"}):
        assert call(client, "GET", "/v1/packs", **headers)[0] == 401
        assert call(client, "GET", "/v1/packs", Authorization=f"Bearer {key_file.obtain(home)}", **headers)[0] == 200
    assert call(client, "GET", "/v1/packs")[0] == 200


@on_posix
def test_a_server_that_takes_any_host_knows_its_owner_only_by_a_local_one(serve):
    client = serve(names=None)
    assert [call(client, "GET", "/v1/packs", Host=host)[0] for host in ("localhost", "page.test")] == [200, 401]


def test_where_the_system_cannot_tell_who_calls_all_need_the_key(serve, home, monkeypatch):
    monkeypatch.setattr(accounts, "is_own", lambda client, server: False)
    client = serve()
    assert not accounts.can_tell()
    assert call(client, "GET", "/v1/packs", Authorization="Bearer none")[0] == 401
    assert client.api_key == (home / "server.key").read_text().strip() and client.models.list().data


@on_posix
def test_the_key_is_private_and_lasts_until_its_file_is_exposed_or_damaged(home):
    key, file = key_file.obtain(home), home / "server.key"
    assert key_file.obtain(home) == key and file.stat().st_mode & 0o777 == 0o600
    file.write_text(stored := "kpedge-1-" + "a" * 43)
    assert key_file.obtain(home) == stored
    file.chmod(0o644)
    assert key_file.obtain(home) != stored and file.stat().st_mode & 0o777 == 0o600
    for damaged in (b"", b"none", b"\xff"):
        file.write_bytes(damaged)
        assert len(key_file.obtain(home)) == len(key)


@on_posix
@pytest.mark.parametrize("is_own", [accounts.is_own, accounts.is_held_by_own_process])
@pytest.mark.parametrize("called", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
def test_a_connection_is_the_owners_by_both_its_ends_and_only_while_it_is_open(is_own, called):
    host = called.removeprefix("::ffff:")
    with contextlib.ExitStack() as stack:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = stack.enter_context(socket.create_server((host, 0), family=family))
            caller = stack.enter_context(socket.create_connection((called, listener.getsockname()[1])))
        except OSError:
            pytest.skip("This machine has no IPv6.")
        accepted = stack.enter_context(listener.accept()[0])
        client, server = accepted.getpeername()[:2], accepted.getsockname()[:2]
        assert is_own(client, server)
        assert not is_own(client, (host, server[1] - 1)) and not is_own(("127.0.0.2", client[1]), server)
        caller.close()  # Linux now shows it as root's.
        assert not is_own(client, server)


@on_linux
@pytest.mark.skipif(sys.byteorder != "little", reason="The rows are in the machine's byte order.")
def test_only_the_clients_open_socket_names_its_account():
    def row(local, remote, uid, inode):
        return f"   0: {local} {remote} 01 00000000:00000000 00:00000000 00000000 {uid} 0 {inode} 1"

    client, server, mapped = "0100007F:C350", "0100007F:1F40", "0000000000000000FFFF0000"
    ends = ("127.0.0.1", 50000), ("127.0.0.1", 8000)
    others = [row(server, client, 1, 5), row(client, "0200007F:1F40", 2, 6), row(client, server, 0, 0)]
    assert accounts.uid_in(others, *ends) is None
    assert accounts.uid_in([*others, row(client, server, 1000, 7)], *ends) == 1000
    assert accounts.uid_in([*others, row(mapped + client, mapped + server, 1001, 7)], *ends) == 1001
    assert accounts.uid_in([row(client, server, 1000, 7)], ("::ffff:127.0.0.1", 50000), ends[1]) == 1000
