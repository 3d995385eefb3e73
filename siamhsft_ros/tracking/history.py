"""Recent frames, so that a box drawn on an old one can still start a track."""

from collections import deque
from typing import NamedTuple

from siamhsft_ros.camera.clock import Clock
from siamhsft_ros.core.frame import Frame

MAX_FRAMES = 2000  # bounds small frames whose stamps stand still
STAMP_TOLERANCE = 0.11  # seconds; the operator may have seen a frame that the tracker skipped
MAX_CATCH_UP = 60  # frames; longer stretches are thinned, to bound the wait


class _Entry(NamedTuple):
    stamp: float
    time: float  # by a clock that never goes back
    frame: Frame


class History:
    def __init__(self, seconds: float, byte_limit: int) -> None:
        self._seconds, self._byte_limit = seconds, byte_limit
        self._entries: deque[_Entry] = deque()
        self._clock: Clock | None = None
        self._bytes = 0

    def add(self, stamp: float, frame: Frame) -> None:
        """The newest frame always stays. Frames age by arrival, so a bad stamp costs no others."""
        if self._clock:
            self._clock.tick(stamp)
        else:
            self._clock = Clock(stamp)
        entries, now = self._entries, self._clock.elapsed
        entries.append(_Entry(stamp, now, frame))
        self._bytes += _size(frame)
        while len(entries) > 1 and (
            self._bytes > self._byte_limit or now - entries[0].time > self._seconds + 1e-6 or len(entries) > MAX_FRAMES
        ):
            self._bytes -= _size(entries.popleft().frame)

    def clear(self) -> None:
        self._entries.clear()
        self._clock, self._bytes = None, 0

    def since(self, stamp: float) -> list[tuple[float, Frame]]:
        """The frame with that stamp, or the newest for zero, and then those that lead to the present.

        Where stamps repeat, as in a looped bag, the latest lap counts.
        """
        frames = [(entry.stamp, entry.frame) for entry in self._entries]
        if not frames:
            raise ValueError("no frame has arrived yet")
        if not stamp:
            return frames[-1:]
        start = min(reversed(range(len(frames))), key=lambda index: abs(frames[index][0] - stamp))
        stamps = [own for own, _ in frames if own] or [0.0]
        oldest, newest = min(stamps), max(stamps)
        if stamp < oldest - 1e-6:
            raise ValueError(
                f"the stamp is too old: {newest - stamp:.2f} s, and the history holds {newest - oldest:.2f} s"
            )
        if stamp > newest + STAMP_TOLERANCE:
            raise ValueError(f"the stamp is {stamp - newest:.2f} s ahead of the newest frame; use an image's own stamp")
        if abs(frames[start][0] - stamp) > STAMP_TOLERANCE:
            raise ValueError("no frame with that stamp was received")
        stride = (len(frames) - start - 2) // MAX_CATCH_UP + 1
        return [frames[start], *frames[: start : -max(stride, 1)][::-1]]


def _size(frame: Frame) -> int:
    """With the padding that a view of a message keeps alive."""
    return max(frame.pixels.nbytes, len(frame.pixels) * frame.pixels.strides[0])
