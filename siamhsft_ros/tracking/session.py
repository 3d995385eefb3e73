"""A tracker on a live feed: targets have ids and labels, may be chosen late, and outlast faults."""

import copy
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from siamhsft_ros.core.boxes import Array, to_centred
from siamhsft_ros.core.crops import window_around
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.tracking.history import History
from siamhsft_ros.tracking.tracker import Tracker

MAX_LABEL_LENGTH = 256
VIEW_SIDE, VIEW_CONTEXT = 128, 2.4  # of a close-up of the target: pixels, and sides of the target


@dataclass(frozen=True)
class Selection:
    id: str
    first: Result  # in the frame that was picked on


class Session:
    def __init__(self, tracker: Tracker, history: History) -> None:
        self.tracker, self.history = tracker, history
        self.result = Result()
        self.id = self.label = ""
        self.first_view: Array | None = None  # a close-up from the frame that was picked on
        self.fault: str | None = None

    def select(self, pick: Sequence[float], stamp: float, label: str) -> Selection:
        """Starts on a box or a point in the frame with that stamp, and catches up. A ValueError changes nothing."""
        if len(label) > MAX_LABEL_LENGTH:
            raise ValueError(f"the label has {len(label)} characters; the limit is {MAX_LABEL_LENGTH}")
        (first_stamp, first), *later = self.history.since(stamp)
        try:
            self.result = picked = self.tracker.start(first, pick, first_stamp)
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(_describe(error)) from error
        self.id, self.label = uuid.uuid4().hex[:8], label
        self.first_view = first.crop(window_around(to_centred(picked.box), VIEW_CONTEXT), VIEW_SIDE)
        for later_stamp, frame in later:
            self.track(frame, later_stamp)
        return Selection(self.id, picked)

    def clear(self) -> None:
        self.tracker.clear()
        self.result, self.id, self.label, self.first_view, self.fault = Result(), "", "", None, None

    def spare(self) -> "Session":
        """An idle session on the same model, which keeps only the newest frame."""
        tracker = copy.copy(self.tracker)
        tracker.clear()
        return Session(tracker, History(0, 0))

    def swap_target(self, other: "Session") -> None:
        """Each goes on with the other's track. This one keeps its history and settings."""
        other.tracker.settings = self.tracker.settings
        self.tracker, other.tracker = other.tracker, self.tracker
        self.result, other.result = other.result, self.result
        self.id, other.id = other.id, self.id
        self.label, other.label = other.label, self.label
        self.first_view, other.first_view = other.first_view, self.first_view
        self.fault, other.fault = other.fault, self.fault

    def process(self, frame: Frame, stamp: float) -> Result:
        self.history.add(stamp, frame)
        return self.track(frame, stamp)

    def track(self, frame: Frame, stamp: float) -> Result:
        """For a caller in a hurry, who adds the frame to the history once the result is out."""
        try:
            self.result, self.fault = self.tracker.update(frame, stamp), None
        except Exception as error:  # engines raise their own kinds, and none may end a flight
            self.result, self.fault = self.blind_result(), _describe(error)
        return self.result

    def blind_result(self) -> Result:
        """What to report when there is nothing to look at."""
        return replace(self.result, score=0.0, state=State.LOST, velocity=(0.0, 0.0)) if self.id else Result()


def _describe(error: Exception) -> str:
    return f"The tracker failed: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
