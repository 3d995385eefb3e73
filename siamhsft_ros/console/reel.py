"""The pictures that consoles were sent, so that a pick starts on the very frame that it was made on."""

import threading
import weakref
from collections import deque
from itertools import chain

from siamhsft_ros.console.commands import Refusal
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.media.jpeg import from_jpeg, to_jpeg
from siamhsft_ros.tracking.history import CATCH_UP_STEP

LONGEST_SIDE = 1920  # pixels
QUALITY = 85
RECENT_SECONDS = 8.0  # every picture is kept so long, which covers its way to the operator and a hold's way back
HOLD_SECONDS = 10.0  # a page renews its hold for as long as it needs the picture
MOST_HOLDS = 8  # each may keep a whole frame alive
BYTE_LIMIT = 200 * 10**6
TOO_OLD = "That picture is too old now. Pick again."


class Still:
    """A frame as a JPEG. `clock` is when it was processed, and names it: cameras' stamps may repeat or be zero."""

    def __init__(self, frame: Frame, stamp: float, clock: float) -> None:
        self.stamp, self.clock = stamp, clock
        scale = min(LONGEST_SIDE / max(frame.size), 1.0)
        width, height = (max(round(scale * side), 1) for side in frame.size)
        self.jpeg = to_jpeg(frame.resized((width, height)), QUALITY)
        self._original = weakref.ref(frame)
        self._focal_length = frame.focal_length and scale * frame.focal_length
        self._orientation = frame.orientation

    @property
    def original(self) -> Frame | None:
        """For as long as the tracker's history or a hold keeps it."""
        return self._original()

    def frame(self) -> Frame:
        return self.original or Frame(
            from_jpeg(self.jpeg), focal_length=self._focal_length, orientation=self._orientation
        )

    def is_a_step_after(self, earlier: "Still") -> bool:
        return max(self.clock - earlier.clock, self.stamp - earlier.stamp) >= CATCH_UP_STEP


class Reel:
    """One thread may add while another reads."""

    def __init__(self, byte_limit: int = BYTE_LIMIT) -> None:
        self._byte_limit, self.bytes = byte_limit, 0
        self._older: deque[Still] = deque()  # from the earliest held picture on, a step apart
        self._recent: deque[Still] = deque()
        self._holds: dict[float, tuple[float, Frame | None]] = {}  # by picture: until when, and its original
        self._lock = threading.RLock()

    def add(self, still: Still) -> None:
        with self._lock:
            self._recent.append(still)
            self.bytes += len(still.jpeg)
            self.prune(still.clock)

    def hold(self, picture: float, now: float) -> Still:
        """Keeps that picture, and a way from it to the present."""
        with self._lock:
            still = next((kept for kept in chain(self._older, self._recent) if kept.clock == picture), None)
            if still is None:
                raise Refusal(TOO_OLD)
            self._holds[picture] = now + HOLD_SECONDS, still.original
            if len(self._holds) > MOST_HOLDS:
                del self._holds[min(self._holds, key=lambda held: self._holds[held][0])]
            return still

    def step_after(self, still: Still) -> Still | None:
        """The next picture on the way to the present, or None if that is less than a step away."""
        with self._lock:
            later = (kept for kept in chain(self._older, self._recent) if kept.clock > still.clock)
            return next((kept for kept in later if kept.is_a_step_after(still)), None)

    def prune(self, now: float) -> None:
        with self._lock:
            older, recent = self._older, self._recent
            self._holds = {picture: hold for picture, hold in self._holds.items() if hold[0] > now}
            while recent and (now - recent[0].clock > RECENT_SECONDS):
                still = recent.popleft()
                if still.clock in self._holds or (older and still.is_a_step_after(older[-1])):
                    older.append(still)
                else:
                    self.bytes -= len(still.jpeg)
            while older and older[0].clock not in self._holds:
                self.bytes -= len(older.popleft().jpeg)
            while self.bytes > self._byte_limit:
                self.bytes -= len((older or recent).popleft().jpeg)
