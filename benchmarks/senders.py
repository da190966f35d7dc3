"""A load generator: keep-alive connections that each wait for an answer before they send again."""

import asyncio
import time
from collections.abc import Iterator, Sequence

from benchmarks.trial import BenchmarkFailed


async def post_all(
    address: tuple[str, int], path: str, bodies: Sequence[bytes], connections: int
) -> tuple[float, list[float]]:
    """The time for all of them, and each one's latency. Any answer but 200 is a failure."""
    host, port = address
    head = f"POST {path} HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Type: application/json\r\n"
    unsent = iter([f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body for body in bodies])
    opened = [await asyncio.open_connection(host, port) for _ in range(connections)]
    try:
        started = time.perf_counter()
        latencies = await asyncio.gather(*(_send(*streams, unsent) for streams in opened))
        return time.perf_counter() - started, [each for found in latencies for each in found]
    finally:
        for _, writer in opened:
            writer.close()


async def _send(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, unsent: Iterator[bytes]
) -> list[float]:
    latencies = []
    for request in unsent:
        sent_at = time.perf_counter()
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        latencies.append(time.perf_counter() - sent_at)
        if not head.startswith(b"http/1.1 200"):
            raise BenchmarkFailed(f"An event was refused: {body.decode()}")
    return latencies
