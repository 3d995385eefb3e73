"""The tracker, as the server sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from siamhsft_ros.console.commands import Command
from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.media.jpeg import from_jpeg


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    size: tuple[int, int]  # of the camera's frame, in whose pixels the places are; the JPEG may be smaller
    clock: float
    id: str
    state: str
    box: Box
    expected: tuple[float, float] | None  # where the target should be, if that is known

    @cached_property
    def pixels(self) -> Array:
        """Decoded once, for all viewers."""
        return from_jpeg(self.jpeg)


class Link(Protocol):
    picture: Picture | None  # the newest

    def state(self) -> dict[str, Any]:
        """All that the page shows beside the picture."""

    def first_views(self) -> dict[str, bytes]:
        """JPEGs of the present and the previous target, by id."""

    async def obey(self, command: Command) -> tuple[bool, str]:
        """Whether it was carried out, and a message for the operator."""
