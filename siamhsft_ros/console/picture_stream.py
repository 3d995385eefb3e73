"""Pictures to one viewer: always the newest, as fast and as fine as its link carries them.

Each message is a JSON header's length in two bytes, the header, the picture, and at times a close-up of the target.
"""

import asyncio
import json
import math
import time
from typing import Any

from aiohttp import web
from pydantic import Field

from siamhsft_ros.console.commands import Fraction
from siamhsft_ros.console.encoder import WHOLE, Encoder, close_up
from siamhsft_ros.console.link import Link, Picture
from siamhsft_ros.console.pacing import Pacer
from siamhsft_ros.console.stream import Stream
from siamhsft_ros.core.schema import Schema

CLOSE_UP_SECONDS = 0.2  # at least, between close-ups
CLOSE_UP_SHARE = 0.06  # of the bandwidth, at most


class Wish(Schema):
    """Sent once on connecting, and then to acknowledge each picture."""

    region: tuple[Fraction, Fraction, Fraction, Fraction] = WHOLE  # x, y, width, height
    width: int = Field(ge=1, le=16384)  # screen pixels that the region takes
    round_trip: float = Field(ge=0, le=60)


class PictureStream(Stream):
    def __init__(self, link: Link, socket: web.WebSocketResponse) -> None:
        super().__init__(link, socket)
        self._pacer, self._encoder = Pacer(), Encoder()
        self._wish: Wish | None = None
        self._close_up_due = -math.inf

    def receive(self, message: Any) -> None:
        self._wish = Wish.parse(message)
        self._pacer.note_received(self._wish.round_trip, time.monotonic())
        self.news.set()

    async def send_forever(self) -> None:
        sent, packing_seconds = None, 0.0
        while await self.news.wait():
            self.news.clear()
            await asyncio.sleep(self._pacer.due_at - packing_seconds - time.monotonic())
            picture = self.link.picture
            if self._wish and picture and picture is not sent and self._pacer.has_room:
                started = time.monotonic()
                message, sent = await asyncio.to_thread(self._pack, picture, self._wish), picture
                packing_seconds = time.monotonic() - started
                self._pacer.note_sent(len(message), time.monotonic())
                await self.socket.send_bytes(message)

    def _pack(self, picture: Picture, wish: Wish) -> bytes:
        encoded, region = self._encoder.encode(picture, wish.region, wish.width, self._pacer.picture_bytes)
        fields = {
            "clock": picture.clock,
            "size": picture.size,
            "region": [round(fraction, 5) for fraction in region],
            "id": picture.id,
            "state": picture.state,
            "box": [round(value, 1) for value in picture.box],
            "expected": picture.expected and [round(value, 1) for value in picture.expected],
            "bytes": len(encoded),
        }
        header = json.dumps(fields, separators=(",", ":")).encode()
        return len(header).to_bytes(2, "big") + header + encoded + self._close_up_if_due(picture)

    def _close_up_if_due(self, picture: Picture) -> bytes:
        now = time.monotonic()
        if picture.state != "TRACKING" or now < self._close_up_due:
            return b""
        encoded = close_up(picture)
        self._close_up_due = now + max(len(encoded) / (CLOSE_UP_SHARE * self._pacer.bandwidth), CLOSE_UP_SECONDS)
        return encoded
