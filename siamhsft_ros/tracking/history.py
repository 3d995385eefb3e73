"""Recent frames, so that a box drawn on an old one can still start a track."""

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2

from siamhsft_ros.camera.clock import Clock
from siamhsft_ros.core.frame import Frame

MAX_FRAMES = 2000  # bounds small frames whose stamps stand still
STAMP_TOLERANCE = 0.11  # seconds; the operator may have seen a frame that the tracker skipped
CATCH_UP_STEP = 0.09  # seconds between the frames that lead to the present, at least
MAX_CATCH_UP = 60  # frames; longer stretches are thinned further, to bound the wait
PACKED_STEP = 0.028  # seconds between packed frames, at least
PACKED_SHARE = 0.75  # of the memory, at most; the rest keeps the newest frames as they came
PACKED_BYTES_PER_PIXEL = 1.5
SMALLEST_PACKED_SIDE = 120  # pixels; a frame that would have to shrink below this is dropped instead


@dataclass(frozen=True)
class _Entry:
    stamp: float
    time: float  # by a clock that never goes back
    frame: Frame  # if packed, its pixels are planar YUV 4:2:0

    @property
    def bytes(self) -> int:
        """With the padding that a view of a message keeps alive."""
        pixels = self.frame.pixels
        return max(pixels.nbytes, len(pixels) * pixels.strides[0])


class History:
    """Where the frames of that many seconds do not fit in memory, the older ones are packed: shrunk, and thinned."""

    def __init__(self, seconds: float, byte_limit: int) -> None:
        self._seconds, self._byte_limit = seconds, byte_limit
        self._packed: deque[_Entry] = deque()
        self._whole: deque[_Entry] = deque()  # all later than the packed ones
        self._clock: Clock | None = None
        self._bytes = 0

    def add(self, stamp: float, frame: Frame) -> None:
        """The newest frame always stays. Frames age by arrival, so a bad stamp costs no others."""
        if self._clock:
            self._clock.tick(stamp)
        else:
            self._clock = Clock(stamp)
        self._whole.append(newest := _Entry(stamp, self._clock.elapsed, frame))
        self._bytes += newest.bytes
        while (oldest := (self._packed or self._whole)[0]) is not newest:
            expired = newest.time - oldest.time > self._seconds + 1e-6
            if expired or len(self._packed) + len(self._whole) > MAX_FRAMES:
                self._drop_oldest()
            elif self._bytes <= self._byte_limit:
                break
            elif len(self._whole) == 1 or not self._pack_oldest_whole(self._clock.usual_step):
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        self._bytes -= (self._packed or self._whole).popleft().bytes

    def _pack_oldest_whole(self, step: float) -> bool:
        """False if too little of it would be left."""
        entry = self._whole[0]
        frames = self._seconds / (step * math.ceil(PACKED_STEP / step)) + 1
        needed = frames * PACKED_BYTES_PER_PIXEL * entry.frame.area
        factor = math.ceil(math.sqrt(needed / max(PACKED_SHARE * self._byte_limit, 1)))
        width, height = (2 * (side // (2 * factor)) for side in entry.frame.size)
        if min(width, height) < SMALLEST_PACKED_SIDE:
            return False
        self._bytes -= self._whole.popleft().bytes
        if not self._packed or entry.time - self._packed[-1].time >= PACKED_STEP:
            planes = cv2.cvtColor(entry.frame.resized((width, height)), cv2.COLOR_BGR2YUV_I420)
            frame = replace(entry.frame, pixels=planes, conversion=None, shrunk_from=entry.frame.size)
            self._packed.append(replace(entry, frame=frame))
            self._bytes += self._packed[-1].bytes
        return True

    def clear(self) -> None:
        self._packed.clear()
        self._whole.clear()
        self._clock, self._bytes = None, 0

    def since(self, stamp: float) -> list[tuple[float, Frame]]:
        """The frame with that stamp, or the newest for zero, and then those that lead to the present.

        Where stamps repeat, as in a looped bag, the latest lap counts.
        """
        entries = [*self._packed, *self._whole]
        if not entries:
            raise ValueError("no frame has arrived yet")
        start = _index_of(stamp, [entry.stamp for entry in entries]) if stamp else len(entries) - 1
        step = max(CATCH_UP_STEP, (entries[-1].time - entries[start].time) / MAX_CATCH_UP)
        chosen = [start]
        for index in range(start + 1, len(entries)):
            if entries[index].time - entries[chosen[-1]].time >= step or index == len(entries) - 1:
                chosen.append(index)
        return [
            (
                entries[index].stamp,
                _unpacked(entries[index].frame) if index < len(self._packed) else entries[index].frame,
            )
            for index in chosen
        ]


def _index_of(stamp: float, stamps: list[float]) -> int:
    nearest = min(reversed(range(len(stamps))), key=lambda index: abs(stamps[index] - stamp))
    known = [own for own in stamps if own] or [0.0]
    oldest, newest = min(known), max(known)
    if stamp < oldest - PACKED_STEP:
        raise ValueError(f"the stamp is too old: {newest - stamp:.2f} s, and the history holds {newest - oldest:.2f} s")
    if stamp > newest + STAMP_TOLERANCE:
        raise ValueError(f"the stamp is {stamp - newest:.2f} s ahead of the newest frame; use an image's own stamp")
    if abs(stamps[nearest] - stamp) > STAMP_TOLERANCE:
        raise ValueError("no frame with that stamp was received")
    return nearest


def _unpacked(frame: Frame) -> Frame:
    return replace(frame, pixels=cv2.cvtColor(frame.pixels, cv2.COLOR_YUV2BGR_I420))
