"""Serves the operator's page, and two WebSockets for each viewer: one for state and commands, one for pictures."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web

from siamhsft_ros.console.access import Access
from siamhsft_ros.console.link import Link
from siamhsft_ros.console.picture_stream import PictureStream
from siamhsft_ros.console.state_stream import StateStream
from siamhsft_ros.console.stream import Stream

STATIC = Path(__file__).parent / "static"
FILES = {"/": STATIC / "index.html"} | {f"/{file.name}": file for file in STATIC.iterdir()}
STREAMS: dict[str, type[Stream]] = {"/live": StateStream, "/pictures": PictureStream}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
BAD_TOKEN = 4401  # a WebSocket close code that the page knows


class ConsoleServer:
    def __init__(self, link: Link, access: Access, host: str, port: int) -> None:
        self._link, self._access = link, access
        self.streams: set[Stream] = set()
        self._loop = asyncio.new_event_loop()
        self._runner, self.port = self._loop.run_until_complete(self._listen(host, port))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def announce(self, kind: type[Stream]) -> None:
        """Tells the streams of that kind that there is news. From any thread."""
        for stream in list(self.streams):
            if isinstance(stream, kind):
                self._loop.call_soon_threadsafe(stream.news.set)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    async def _listen(self, host: str, port: int) -> tuple[web.AppRunner, int]:
        app = web.Application(middlewares=[self._guard])
        app.add_routes(web.get(url, self._serve_stream) for url in STREAMS)
        app.add_routes(web.get(url, self._serve_file) for url in FILES)
        app.on_shutdown.append(self._dismiss_viewers)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, host, port).start()
        return runner, runner.addresses[0][1]

    async def _dismiss_viewers(self, _: web.Application) -> None:
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(stream.socket.close() for stream in self.streams)), 0.5)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Callable[[web.Request], Awaitable[Any]]) -> Any:
        self._access.check_host(request)
        self._access.check_origin(request)
        return await handler(request)

    @staticmethod
    async def _serve_file(request: web.Request) -> web.FileResponse:
        return web.FileResponse(FILES[request.path], headers=HEADERS)

    async def _serve_stream(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(heartbeat=10, max_msg_size=1 << 16, compress=False)
        await socket.prepare(request)
        if not self._access.admits(request.query.get("token", "")):
            await socket.close(code=BAD_TOKEN)
            return socket
        stream = STREAMS[request.path](self._link, socket)
        self.streams.add(stream)
        try:
            await stream.serve()
        finally:
            self.streams.remove(stream)
        return socket
