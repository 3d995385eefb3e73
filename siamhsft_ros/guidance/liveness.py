"""Tells a feed that is alive from one whose frames arrive, but no longer show the present."""

import math
import zlib
from typing import Any

import numpy as np

PICTURES_KEPT = 8  # a driver may go round its ring of buffers
SAMPLED_BYTES = 2048
FOREIGN_CLOCK_SECONDS = 60.0  # a stamp further back is taken to be from another clock,
MOST_AHEAD_SECONDS = 1.0  # and so is one further ahead


class FreezeWatch:
    """A live sensor's noise makes every picture differ, so only the very same bytes count as a repeat."""

    def __init__(self) -> None:
        self._recent: dict[int, int | None] = {}  # checksums: of a sample, and of the whole if that was needed
        self.changed_at = -math.inf

    def frozen_seconds(self, picture: Any, now: float) -> float:
        """Takes a frame's bytes, and gives the time since the last new picture."""
        data = np.frombuffer(picture, np.uint8)
        sample = zlib.crc32(data[:: len(data) // SAMPLED_BYTES | 1].tobytes())
        whole = zlib.crc32(data.data) if sample in self._recent else None
        if whole is None or self._recent[sample] != whole:
            self.changed_at = now
        self._recent.pop(sample, None)
        self._recent[sample] = whole
        if len(self._recent) > PICTURES_KEPT:
            del self._recent[next(iter(self._recent))]
        return now - self.changed_at


class AgeWatch:
    def __init__(self) -> None:
        self.age: float | None = None  # of the frames, in seconds; None unless the clocks plainly agree
        self._last_age = math.inf

    def note(self, stamp: float, now: float) -> None:
        """One bad stamp does not count. A backlog that grows bit by bit stays a backlog, however long it gets."""
        age = min(now - stamp, self._last_age)
        agree = stamp and -MOST_AHEAD_SECONDS < age < (self.age or 0) + FOREIGN_CLOCK_SECONDS
        self.age, self._last_age = age if agree else None, now - stamp
