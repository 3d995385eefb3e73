"""Serves the operator's page, and one WebSocket for each viewer.

A viewer asks for each update when it has drawn the last, and then gets the newest. So a slow
viewer skips frames, and nothing queues for it.
"""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from aiohttp import WSMsgType, web
from pydantic import Field

from siamhsft_ros.console.access import Access
from siamhsft_ros.core.boxes import Box
from siamhsft_ros.core.schema import Schema

STATIC = Path(__file__).parent / "static"
FILES = {"/": "index.html", "/console.js": "console.js", "/picture.js": "picture.js", "/console.css": "console.css"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
BAD_TOKEN = 4401  # a WebSocket close code that the page knows
HEARTBEAT_SECONDS = 0.25


class Command(Schema):
    type: Literal["next", "select", "clear"]
    box: Box = (0, 0, 0, 0)
    stamp: tuple[Annotated[int, Field(ge=0, lt=2**31)], Annotated[int, Field(ge=0, lt=10**9)]] = (0, 0)
    label: str = Field("", max_length=4096)


class Link(Protocol):
    """The tracker, as the server sees it."""

    def snapshot(self) -> tuple[dict[str, Any], bytes]:
        """The newest status, and the newest JPEG, which the status's `frame` describes."""

    async def obey(self, command: Command) -> dict[str, Any]:
        """Answers with `success` and `message`."""


class ConsoleServer:
    def __init__(self, link: Link, access: Access, host: str, port: int) -> None:
        self._link, self._access = link, access
        self.viewers: dict[web.WebSocketResponse, asyncio.Event] = {}
        self._loop = asyncio.new_event_loop()
        self._runner, self.port = self._loop.run_until_complete(self._listen(host, port))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def announce_frame(self) -> None:
        """From any thread."""
        for news in list(self.viewers.values()):
            self._loop.call_soon_threadsafe(news.set)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    async def _listen(self, host: str, port: int) -> tuple[web.AppRunner, int]:
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/live", self._serve_viewer), *(web.get(url, self._serve_file) for url in FILES)])
        app.on_shutdown.append(self._dismiss_viewers)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, host, port).start()
        return runner, runner.addresses[0][1]

    async def _dismiss_viewers(self, _: web.Application) -> None:
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(viewer.close() for viewer in self.viewers)), 0.5)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Callable[[web.Request], Awaitable[Any]]) -> Any:
        self._access.check_host(request)
        self._access.check_origin(request)
        return await handler(request)

    @staticmethod
    async def _serve_file(request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / FILES[request.path], headers=HEADERS)

    async def _serve_viewer(self, request: web.Request) -> web.WebSocketResponse:
        viewer = web.WebSocketResponse(heartbeat=10, max_msg_size=1 << 16, compress=False)
        await viewer.prepare(request)
        if not self._access.admits(request.query.get("token", "")):
            await viewer.close(code=BAD_TOKEN)
            return viewer
        self.viewers[viewer], ready = asyncio.Event(), asyncio.Event()
        sender = asyncio.create_task(self._send_updates(viewer, self.viewers[viewer], ready))
        try:
            with suppress(ConnectionError):
                async for message in viewer:
                    if message.type is WSMsgType.TEXT and (answer := await self._answer(message.data, ready)):
                        await viewer.send_json({"type": "answer", **answer})
        finally:
            sender.cancel()
            del self.viewers[viewer]
        return viewer

    async def _answer(self, text: str, ready: asyncio.Event) -> dict[str, Any] | None:
        try:
            command = Command.parse(json.loads(text))
        except (ValueError, RecursionError) as error:
            return {"success": False, "message": f"bad command: {error}"}
        if command.type != "next":
            return await self._link.obey(command)
        ready.set()
        return None

    async def _send_updates(self, viewer: web.WebSocketResponse, news: asyncio.Event, ready: asyncio.Event) -> None:
        sent = b""
        with suppress(ConnectionError):
            while await ready.wait():
                asked = self._loop.time()
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(news.wait(), HEARTBEAT_SECONDS)
                ready.clear()
                news.clear()
                status, jpeg = self._link.snapshot()
                fresh = bool(jpeg) and jpeg is not sent
                waited = self._loop.time() - asked  # for a frame, and so not the link's delay
                await viewer.send_json({"type": "status", **status, "picture_follows": fresh, "waited": waited})
                if fresh:
                    await viewer.send_bytes(sent := jpeg)
