"""What a viewer's two WebSockets have in common."""

import asyncio
import json
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from siamhsft_ros.console.link import Link


class Stream(ABC):
    def __init__(self, link: Link, socket: web.WebSocketResponse) -> None:
        self.link, self.socket = link, socket
        self.news = asyncio.Event()

    async def serve(self) -> None:
        """Until the viewer leaves."""
        sender = asyncio.create_task(self._send_while_connected())
        try:
            with suppress(ConnectionError):
                async for message in self.socket:
                    if message.type is WSMsgType.TEXT:
                        await self._take(message.data)
        finally:
            sender.cancel()

    async def _take(self, text: str) -> None:
        try:
            self.receive(json.loads(text))
        except (ValueError, RecursionError) as error:
            await self.socket.send_json({"type": "error", "message": f"bad message: {error}"})

    async def _send_while_connected(self) -> None:
        try:
            with suppress(ConnectionError):
                await self.send_forever()
        finally:
            await self.socket.close()

    @abstractmethod
    def receive(self, message: Any) -> None:
        """Raises a ValueError if it is malformed."""

    @abstractmethod
    async def send_forever(self) -> None: ...
