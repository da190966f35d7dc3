"""A loopback proxy in front of one of the tests' own servers, which fails when it is told to."""

import socket
import threading
from contextlib import contextmanager, suppress

_WRITE_BEGINS, _COMMIT = b"pg_advisory_xact_lock(", b"COMMIT\0"


class Proxy:
    def __init__(self, port):
        self._target, self._open, self._is_down = ("127.0.0.1", port), set(), False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._doomed = None

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _end(self._listener, *self._open)

    @contextmanager
    def down(self):
        self._is_down = True
        _end(*self._open)
        try:
            yield
        finally:
            self._is_down = False

    def lose_commit(self, holding, *, arrives):
        """Cuts the next write to PostgreSQL that holds these bytes, at its COMMIT. The event
        that it gives is set once that has happened."""
        self._doomed = (holding, arrives, lost := threading.Event())
        return lost

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._join, args=self._listener.accept()[:1], daemon=True
                ).start()

    def _join(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            self._open |= {client, server}
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not self._is_down:
                answers = threading.Thread(target=_pass_on, args=(server, client), daemon=True)
                answers.start()
                self._ask(client, server)
                answers.join()
            self._open -= {client, server}

    def _ask(self, client, server):
        written = None
        with suppress(OSError):
            while data := client.recv(1 << 16):
                written = b"" if _WRITE_BEGINS in data else written
                if written is not None and _COMMIT in data:
                    if (doomed := self._doomed) and doomed[0] in written:
                        _, arrives, lost = doomed
                        self._doomed = None
                        _end(client)
                        server.sendall(data if arrives else b"")
                        lost.set()
                        break
                    written = None
                elif written is not None:
                    written += data
                server.sendall(data)
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)


def _pass_on(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _end(target)


def _end(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
