"""A slow radio link, as a TCP proxy between two ports on loopback."""

import asyncio
import math
import threading
from contextlib import suppress

PACKET_BYTES = 1400
HOST = "127.0.0.1"
Packets = asyncio.Queue[tuple[bytes, asyncio.StreamWriter]]  # each with where it goes


class WeakLink:
    """In each direction all connections share one queue, which never drops anything: the worst case for delay.

    `kilobits` a second, `delay` in seconds each way and `is_down` may be changed at any time.
    """

    def __init__(self, server_port: int, kilobits: float = math.inf, delay: float = 0.0) -> None:
        self.kilobits, self.delay, self.is_down = kilobits, delay, False
        self._server_port = server_port
        self._listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run()], daemon=True)
        self._thread.start()
        self._listening.wait()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()

    async def _run(self) -> None:
        self._loop, self._closed = asyncio.get_running_loop(), asyncio.Event()
        self._up: Packets = asyncio.Queue()
        self._down: Packets = asyncio.Queue()
        self._carriers = [asyncio.create_task(self._carry(queue)) for queue in (self._up, self._down)]
        server = await asyncio.start_server(self._connect, HOST, 0)
        self.port: int = server.sockets[0].getsockname()[1]
        self._listening.set()
        await self._closed.wait()
        server.close()

    async def _connect(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection(HOST, self._server_port)
            await asyncio.gather(
                _enqueue(from_client, self._up, to_server), _enqueue(from_server, self._down, to_client)
            )
            return
        to_client.close()

    async def _carry(self, queue: Packets) -> None:
        free_at = 0.0
        while True:
            was_idle = queue.empty()
            packet, writer = await queue.get()
            while self.is_down:
                was_idle = True
                await asyncio.sleep(0.02)
            free_at = (self._loop.time() if was_idle else free_at) + len(packet) / (125 * self.kilobits)
            await asyncio.sleep(free_at - self._loop.time())
            self._loop.call_later(self.delay, _deliver, packet, writer)


async def _enqueue(reader: asyncio.StreamReader, queue: Packets, writer: asyncio.StreamWriter) -> None:
    """An empty packet ends the connection."""
    with suppress(OSError):
        while packet := await reader.read(PACKET_BYTES):
            queue.put_nowait((packet, writer))
    queue.put_nowait((b"", writer))


def _deliver(packet: bytes, writer: asyncio.StreamWriter) -> None:
    if not packet:
        writer.close()
    elif not writer.is_closing():
        writer.write(packet)
