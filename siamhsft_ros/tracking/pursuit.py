"""Follows one object from frame to frame, for as long as its track is unbroken."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Centred, Point, box_at, centre_of, side_of
from siamhsft_ros.core.frame import MIN_BOX_SIDE
from siamhsft_ros.tracking.appearance import Appearance, Gallery
from siamhsft_ros.tracking.candidates import Candidate
from siamhsft_ros.tracking.identity import weigh
from siamhsft_ros.tracking.looks import Looks
from siamhsft_ros.tracking.motion import MotionFilter, zoom_of, zoomed
from siamhsft_ros.tracking.schedule import Schedule
from siamhsft_ros.tracking.subject import Subject
from siamhsft_ros.tracking.tuning import APPEARANCE, IDENTITY, TRACK, gain_over


@dataclass(frozen=True)
class Sighting:
    seen: Candidate
    odds: float  # that it is the object pursued


class Pursuit:
    def __init__(self, subject: Subject, context: FrameContext) -> None:
        self.subject, self.started = subject, context.time
        self.box = box_at(subject.last_seen.centre, subject.motion.size)  # as last seen
        self.image_velocity: Point = 0  # pixels a second
        self.passed_over: list[Candidate] = []  # what else this frame's looks showed
        self.certain_at = context.time
        self.schedule = Schedule()
        self._usual_size = subject.motion.size
        self._was_steady = True
        self._without_gap: MotionFilter | None = None

    @property
    def motion(self) -> MotionFilter:
        return self.subject.motion

    def predict(self, context: FrameContext) -> None:
        self._without_gap = None
        if context.step > TRACK.longest_step:
            self._without_gap = copy.copy(self.motion)
            self._without_gap.predict(context, context.usual_step)
        self.motion.predict(context)
        if context.shot == self.motion.shot:
            self._usual_size = zoomed(self._usual_size, zoom_of(context))

    def glance(self, looks: Looks, appearance: Appearance) -> Candidate | None:
        """A narrow look, which is believed only if it shows the object clearly and where it should be."""
        context, box = looks.context, self.motion.box
        is_unbroken = not self._without_gap and context.shot == self.motion.shot
        if not (is_unbroken and self.schedule.allows_a_glance(context.time) and looks.fits_narrowly(box)):
            return None
        seen = next(looks.at(box, narrow=True), None)
        if not seen or self.offset(seen) > TRACK.narrow_distance:
            return None
        if seen.is_solid and (full_score := self.schedule.recent_full_score(context.time)):
            appearance.learn_shortfall(seen.score, full_score)
        return seen if appearance.is_clear(seen.score) else None

    def look(self, looks: Looks, gallery: Gallery, others: list[Subject], glanced: Candidate | None) -> Sighting | None:
        """The likeliest candidate around the prediction. A glance that is beyond doubt spares the look."""
        self.passed_over = []
        gallery = replace(gallery, views=(*gallery.views, self.subject.descriptor), leniency=IDENTITY.unbroken_leniency)
        if glanced:
            odds = self._odds_of(glanced, self.motion, gallery, others, looks.context)
            if odds > IDENTITY.most_by_place:
                return Sighting(glanced, odds)
        sighting = self._look_fully(looks, gallery, others)
        self.schedule.note_full_look(looks.context.time, sighting.seen.score if sighting else None)
        return sighting

    def _look_fully(self, looks: Looks, gallery: Gallery, others: list[Subject]) -> Sighting | None:
        if self._without_gap:
            unmoved = self._best_at(self._without_gap.box, self._without_gap, looks, gallery, others)
            if unmoved and unmoved.odds > IDENTITY.most_by_place:
                self.subject.motion = self._without_gap
                return unmoved
        first = self._best_at(self.motion.box, self.motion, looks, gallery, others)
        if (
            not first
            or not looks.left
            or self.motion.seen_at < looks.context.time - TRACK.just_seen * looks.context.step
        ):
            return first
        unsure = first.seen.score < gallery.usual_score - APPEARANCE.sure_drop
        if self.offset(first.seen) < (TRACK.unsure_second_look_distance if unsure else TRACK.second_look_distance):
            return first
        second = self._best_at(box_at(first.seen.centre, self.motion.size), self.motion, looks, gallery, others)
        return second if second and second.odds > first.odds else first

    def is_whole(self, seen: Candidate) -> bool:
        """Whether a box is neither cut short by cover nor swollen over a second object."""
        least, most = TRACK.whole_size
        return side_of(seen.box) > least * side_of(self._usual_size) and side_of(seen.box) < most * self.motion.side

    def is_a_leap(self, seen: Candidate) -> bool:
        """Whether it lies too far from a target that was going into cover. Another may be coming out there."""
        reach = TRACK.leap_distance * self.motion.side + TRACK.leap_deviations * self.motion.deviation
        return not self._was_steady and abs(seen.centre - self.motion.position) > reach

    def offset(self, seen: Candidate) -> float:
        """From the prediction, in sides."""
        return abs(seen.centre - self.motion.position) / self.motion.side

    def _best_at(
        self, box: Centred, motion: MotionFilter, looks: Looks, gallery: Gallery, others: list[Subject]
    ) -> Sighting | None:
        best = None
        for seen in looks.at(box):
            self.passed_over.append(seen)
            odds = self._odds_of(seen, motion, gallery, others, looks.context)
            if not best or odds > best.odds:
                best = Sighting(seen, odds)
            if odds > IDENTITY.most_by_place:
                break
        return best

    def _odds_of(
        self, seen: Candidate, motion: MotionFilter, gallery: Gallery, others: list[Subject], context: FrameContext
    ) -> float:
        doubt = IDENTITY.doubt_rate * max(context.time - self.certain_at - context.step, 0)
        evidence = weigh(seen, motion, gallery, others, context)
        by_place = min(evidence.by_place, max(IDENTITY.most_by_place - doubt, IDENTITY.most_by_place_anew))
        drop = max(self.subject.score - seen.score - IDENTITY.usual_drop, 0)
        return by_place + evidence.by_looks - IDENTITY.drop_weight * drop

    def accept(self, seen: Candidate, context: FrameContext, clear: bool) -> None:
        motion, span = self.motion, max(context.time - self.motion.seen_at, context.usual_step)
        moved = (seen.centre - centre_of(self.box)) / span
        self.image_velocity += gain_over(span, TRACK.velocity_memory) * (moved - self.image_velocity)
        self._was_steady = clear and self.is_whole(seen)
        motion.correct(seen.centre, context, self._was_steady)
        self._resize(seen, context)
        if clear:
            usual_gain = gain_over(context.usual_step, APPEARANCE.usual_size_memory)
            self._usual_size = self._usual_size + usual_gain * (motion.size - self._usual_size)
        self.box = box_at(seen.centre, motion.size)

    def _resize(self, seen: Candidate, context: FrameContext) -> None:
        motion = self.motion
        growth = np.minimum(np.maximum(seen.box[2:] / motion.size, 1 / APPEARANCE.most_growth), APPEARANCE.most_growth)
        may_be_zoom = not context.motion_is_measured and seen.score > APPEARANCE.zoom_score
        if may_be_zoom and (growth.min() > APPEARANCE.zoom_growth or growth.max() < 1 / APPEARANCE.zoom_growth):
            # Over water or sky, only the target itself shows that the lens has moved.
            size, self._usual_size = motion.size * growth, self._usual_size * side_of(growth)
        else:
            gain = max(gain_over(context.usual_step, APPEARANCE.size_memory), APPEARANCE.least_size_gain)
            size = motion.size * growth**gain
            size *= (self._usual_size / motion.size) ** APPEARANCE.size_anchor
        motion.size = np.minimum(np.maximum(size, MIN_BOX_SIDE), np.maximum(context.frame.size, MIN_BOX_SIDE))
