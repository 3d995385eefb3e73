"""Catches a track that has slid off its target, or swollen over a second object, without ever breaking.

Such a track teaches the template its own mistake, and so scores well. Only older views show it up.
"""

import copy
from collections import deque
from dataclasses import dataclass

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Array, box_at, contains, iou, side_of
from siamhsft_ros.tracking.appearance import Gallery
from siamhsft_ros.tracking.candidates import Candidate, distance
from siamhsft_ros.tracking.looks import Looks
from siamhsft_ros.tracking.motion import MotionFilter, zoom_of, zoomed
from siamhsft_ros.tracking.subject import Subject
from siamhsft_ros.tracking.tuning import AUDIT, CANDIDATES


@dataclass
class _Record:
    time: float
    gallery: Gallery
    size: Array


@dataclass(frozen=True)
class Slip:
    real: Candidate | None  # the target, or None if the track has stuck to the ground and the target is not in sight


class Audit:
    def __init__(self, gallery: Gallery, motion: MotionFilter, time: float) -> None:
        self._records = deque([_Record(time, gallery, motion.size)])
        self.last_faithful = copy.copy(motion)  # the target's motion, from when the track was last beyond doubt
        self._due_at = time + AUDIT.every
        self._findings, self._passed_last = 0, True

    @property
    def trusted(self) -> Gallery:
        """As it was a few seconds ago."""
        return self._records[0].gallery

    def predict(self, context: FrameContext) -> None:
        self.last_faithful.predict(context)
        if (zoom := zoom_of(context)) != 1:
            for record in self._records:
                record.size = zoomed(record.size, zoom)

    def record(self, gallery: Gallery, size: Array, time: float) -> None:
        if time - self._records[-1].time >= AUDIT.record_every:
            self._records.append(_Record(time, gallery, size))
            while time - self._records[1].time >= AUDIT.memory:
                self._records.popleft()

    def check(self, followed: Candidate, motion: MotionFilter, others: list[Subject], looks: Looks) -> Slip | None:
        """Takes a look with the operator's view alone, now and then, while the track is unlike its older views."""
        time = looks.context.time
        if time < self._due_at:
            return None
        drift = self.trusted.distance_to(followed.descriptor)
        if drift < AUDIT.least_drift:
            self.last_faithful, self._findings = copy.copy(motion), 0
            return None
        expected = box_at(followed.centre, self._records[0].size)
        narrow = self._passed_last and looks.fits_narrowly(expected)
        found = looks.by_first_view(expected, narrow)
        same = max((seen.score for seen in found if iou(seen.box, followed.box) > AUDIT.same_box), default=0.0)
        self._passed_last = same > CANDIDATES.solid_score
        if self._passed_last:
            self.last_faithful, self._findings, self._due_at = copy.copy(motion), 0, time + AUDIT.every
            return None
        if narrow:
            return None  # the next frame looks further around
        real = next((seen for seen in found if self._is_better(seen, drift, others)), None)
        if real and contains(followed.box, real.centre) and side_of(real.box) < side_of(followed.box):
            return Slip(real)
        stuck = not same and drift > AUDIT.stuck_drift and self._has_stopped(motion)
        self._findings = self._findings + 1 if real or stuck else 0
        self._due_at = time if self._findings else time + AUDIT.every
        return Slip(real) if self._findings >= AUDIT.findings else None

    def _is_better(self, seen: Candidate, drift: float, others: list[Subject]) -> bool:
        to_target = self.trusted.distance_to(seen.descriptor)
        strangers = (other for other in others if not other.met_beside_target)
        to_stranger = min((distance(other.descriptor, seen.descriptor) for other in strangers), default=1.0)
        return seen.is_solid and to_target < min(AUDIT.distance_share * drift, to_stranger)

    def _has_stopped(self, motion: MotionFilter) -> bool:
        return abs(motion.velocity) < AUDIT.stopped_speed * motion.side
