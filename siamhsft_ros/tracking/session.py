"""A tracker on a live feed: targets have ids and labels, may be chosen late, and outlast faults."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.tracking.history import History
from siamhsft_ros.tracking.tracker import Tracker

MAX_LABEL_LENGTH = 256


@dataclass(frozen=True)
class Selection:
    id: str
    first: Result  # in the frame that was picked on


class Session:
    def __init__(self, tracker: Tracker, history: History) -> None:
        self.tracker, self.history = tracker, history
        self.result = Result()
        self.id = self.label = ""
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
        for later_stamp, frame in later:
            self._update(frame, later_stamp)
        return Selection(self.id, picked)

    def clear(self) -> None:
        self.tracker.clear()
        self.result, self.id, self.label, self.fault = Result(), "", "", None

    def process(self, frame: Frame, stamp: float) -> Result:
        self.history.add(stamp, frame)
        self._update(frame, stamp)
        return self.result

    def blind_result(self) -> Result:
        """What to report when there is nothing to look at."""
        return replace(self.result, score=0.0, state=State.LOST, velocity=(0.0, 0.0)) if self.id else Result()

    def _update(self, frame: Frame, stamp: float) -> None:
        try:
            self.result, self.fault = self.tracker.update(frame, stamp), None
        except Exception as error:  # engines raise their own kinds, and none may end a flight
            self.result, self.fault = self.blind_result(), _describe(error)


def _describe(error: Exception) -> str:
    return f"The tracker failed: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
