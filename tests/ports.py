"""Ports for servers that are told which to take, and for addresses where nothing answers."""

import socket
from contextlib import suppress

# Below those that the system hands out, which another socket may get at any moment.
_CANDIDATES = range(21_000, 32_000)
_CLAIMS = []


def free_port():
    """It is this process's for good, even while its server is down. The claim, which tests in
    other processes see, is a hold on the UDP port of the same number."""
    for port in _CANDIDATES:
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as claim:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _CLAIMS.append(claim.dup())
            return port
    raise AssertionError("no port is free")
