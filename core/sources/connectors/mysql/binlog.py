"""Receiving the events of a binary log. A place in it is a file's number, and an offset."""

import re
import secrets
import select
import ssl
import struct
import time
from typing import NamedTuple

import pymysql.err

from core.sources.connectors.following import lost
from core.sources.connectors.mysql.driver import Driver, rows_of

FORMAT = 15
_ROTATE, _HEARTBEATS = 4, (27, 41)
_DUMP, _FULL_PACKET, _CANNOT_READ_LOG = 18, 0xFFFFFF, 1236
_HEADER = struct.Struct("<xIBIII2x")
_SILENT_SECONDS = 60
# Any value for the checksum says that it is understood, and with NONE the first event has none.
_AS_REPLICA = """
    SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
        @master_heartbeat_period = 2000000000, @source_heartbeat_period = 2000000000,
        @mariadb_slave_capability = 4
"""


class Event(NamedTuple):
    kind: int
    seconds: int
    server: int
    end: int  # its place, or 0 if it has none
    body: bytes


def place_of(file: str, offset: int) -> int:
    return int(file.rpartition(".")[2]) << 32 | offset


class Binlog:
    """It takes over the connection's socket."""

    def __init__(self, connection: Driver, at: int) -> None:
        files = {place_of(row[0], 0): row[0] for row in rows_of(connection, "SHOW BINARY LOGS")}
        self.file, offset = divmod(at, 1 << 32)
        if not (name := files.get(self.file << 32)):
            raise lost(f"The server no longer has file {self.file} of its binary log")
        rows_of(connection, _AS_REPLICA)
        replica_id = secrets.randbits(31) | 1 << 31  # the server drops a replica with the same one
        request = struct.pack("<IHI", offset, 0, replica_id) + name.encode()
        connection._execute_command(_DUMP, request)
        self._socket, self._received, self._at = connection._sock, bytearray(), 0
        self._socket.setblocking(False)
        self._checksum_bytes, self._silent_seconds, self._offset = 0, 0.0, 0

    def next_event(self) -> Event | None:
        """None if none has arrived."""
        while packet := self._next_packet():
            if packet[0]:
                self._raise(packet)
            seconds, kind, server, _, offset = _HEADER.unpack_from(packet)
            if kind == FORMAT:
                self._checksum_bytes, self._offset = 4 * packet[-5], 0
            body = packet[_HEADER.size : len(packet) - self._checksum_bytes]
            if kind == _ROTATE:
                self.file = int(re.findall(rb"\d+$", body)[0])
            elif kind not in _HEARTBEATS:
                # Offsets wrap in a file past 4 GB, so there is no place until the next file.
                has_place = offset > self._offset
                self._offset = offset if has_place else 1 << 32 if offset else self._offset
                return Event(kind, seconds, server, has_place * (self.file << 32 | offset), body)
        return None

    def wait(self, seconds: float) -> None:
        poll, began = select.poll(), time.monotonic()
        poll.register(self._socket, select.POLLIN)
        poll.poll(seconds * 1000)
        self._silent_seconds += time.monotonic() - began
        if self._silent_seconds > _SILENT_SECONDS:
            raise pymysql.err.OperationalError(2013, "The server's heartbeat stopped")

    def _next_packet(self) -> bytes | None:
        while True:
            received, at, parts = self._received, self._at, []
            while at + 4 <= len(received):
                size = int.from_bytes(received[at : at + 3], "little")
                if (at := at + 4 + size) > len(received):
                    break
                parts.append((at - size, at))
                if size < _FULL_PACKET:
                    self._at = at
                    return b"".join([received[start:end] for start, end in parts])
            if not self._receive():
                return None

    def _receive(self) -> bool:
        try:
            more = self._socket.recv(1 << 18)
        except (BlockingIOError, ssl.SSLWantReadError):
            return False
        if not more:
            raise pymysql.err.OperationalError(2013, "The server closed the connection")
        del self._received[: self._at]
        self._received += more
        self._at, self._silent_seconds = 0, 0.0
        return True

    def _raise(self, packet: bytes) -> None:
        if packet[0] != 255:
            raise pymysql.err.OperationalError(2013, "The server ended its binary log")
        if int.from_bytes(packet[1:3], "little") == _CANNOT_READ_LOG:
            said = packet[9:].decode(errors="replace")
            raise lost(f"The server cannot send its binary log from the sync's position ({said})")
        pymysql.err.raise_mysql_exception(packet)


def birth_of(event: Event) -> list[int]:
    """A format event tells a file from its namesakes on another server, or before a reset."""
    return [event.server, event.seconds]
