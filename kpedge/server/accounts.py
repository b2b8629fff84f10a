"""Whether the other end of a TCP connection belongs to the account that runs this process. In doubt, it does not."""

import contextlib
import ipaddress
import os
import socket
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

import psutil

Address = tuple[str, int]

_TABLES = Path("/proc/net/tcp"), Path("/proc/net/tcp6")


def is_own(client: Address, server: Address) -> bool:
    if sys.platform == "linux":
        # The kernel hands a table out in parts, and can skip a row while other sockets close.
        uid = uid_in(_rows(), client, server)
        return (uid_in(_rows(), client, server) if uid is None else uid) == os.geteuid()
    # Windows names only the process that made a socket, and the socket can outlive that.
    return sys.platform != "win32" and is_held_by_own_process(client, server)


def can_tell() -> bool:
    """Tries it on a connection of this process."""
    with (
        contextlib.suppress(OSError),
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname(), timeout=2) as client,
    ):
        return is_own(client.getsockname(), client.getpeername())
    return False


def uid_in(rows: Iterable[str], client: Address, server: Address) -> int | None:
    """Who has the client's socket, by rows of Linux's /proc/net/tcp and tcp6."""
    clients, servers = _spellings(client), _spellings(server)
    for row in rows:
        _, local, remote, _, _, _, _, uid, _, inode, *_ = row.split()
        # A socket that its process has closed has no inode, and is shown as root's.
        if local in clients and remote in servers and inode != "0":
            return int(uid)
    return None


def is_held_by_own_process(client: Address, server: Address) -> bool:
    """For systems such as macOS, which show an account the sockets of its own processes."""
    ends = _spellings(client), _spellings(server)
    for pid in sorted(psutil.pids(), reverse=True):  # The caller is likely to be young.
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.uids().effective != psutil.Process().uids().effective:
                continue
            for each in process.net_connections("tcp"):
                if each.raddr and (_spellings(each.laddr), _spellings(each.raddr)) == ends:
                    return True
    return False


def _rows() -> Iterable[str]:
    for table in _TABLES:
        with contextlib.suppress(OSError), table.open(encoding="ascii") as rows:
            next(rows, None)  # The heading
            yield from rows


def _spellings(address: Address) -> set[str]:
    """As Linux writes it: words of 32 bits in this machine's byte order. An IPv6 socket has IPv4 addresses mapped."""
    host, port = ipaddress.ip_address(address[0]), address[1]
    ipv4 = host if isinstance(host, ipaddress.IPv4Address) else host.ipv4_mapped
    forms = [ipv4.packed, bytes(10) + b"\xff\xff" + ipv4.packed] if ipv4 else [host.packed]
    return {"".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", form)) + f":{port:04X}" for form in forms}
