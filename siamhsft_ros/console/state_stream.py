"""State to one viewer, and its commands back. They have a connection of their own, so no picture holds them up."""

import asyncio
import base64
import time
from contextlib import suppress
from typing import Any

from aiohttp import web

from siamhsft_ros.console.commands import Command
from siamhsft_ros.console.link import Link
from siamhsft_ros.console.stream import Stream
from siamhsft_ros.core.schema import Schema

STATE_SECONDS = 0.2  # between states, unless there is news
MOST_COMMANDS = 16  # awaiting the tracker's answer


class Message(Schema):
    at: float  # the page's clock. States echo the latest, which tells the page how old they are.
    command: Command | None = None  # its answer repeats `at`


class StateStream(Stream):
    def __init__(self, link: Link, socket: web.WebSocketResponse) -> None:
        super().__init__(link, socket)
        self._heard: tuple[float, float] | None = None  # the page's clock, and ours then
        self._views_sent: set[str] = set()
        self._commands: set[asyncio.Task[None]] = set()

    def receive(self, message: Any) -> None:
        parsed = Message.parse(message)
        if not self._heard:
            self.news.set()
        self._heard = parsed.at, time.monotonic()
        if parsed.command:
            if len(self._commands) >= MOST_COMMANDS:
                raise ValueError("too many commands await an answer")
            task = asyncio.create_task(self._answer(parsed.command, parsed.at))
            self._commands.add(task)
            task.add_done_callback(self._commands.discard)

    async def send_forever(self) -> None:
        while True:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self.news.wait(), STATE_SECONDS)
            self.news.clear()
            if self._heard:
                echo, waited = self._heard[0], round(time.monotonic() - self._heard[1], 3)
                await self.socket.send_json({"type": "state", **self.link.state(), "echo": echo, "waited": waited})
                await self._send_new_views()

    async def _send_new_views(self) -> None:
        views = self.link.first_views()
        for track in views.keys() - self._views_sent:
            await self.socket.send_json({"type": "view", "id": track, "jpeg": base64.b64encode(views[track]).decode()})
        self._views_sent = set(views)

    async def _answer(self, command: Command, at: float) -> None:
        success, message = await self.link.obey(command)
        with suppress(ConnectionError):
            await self.socket.send_json({"type": "answer", "at": at, "success": success, "message": message})
