"""From an operator's box or click to the first view of the object that they meant."""

import math

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Centred, Point, box_at, contains, iou, side_of
from siamhsft_ros.core.crops import CONTEXT, frame_to_crop
from siamhsft_ros.core.frame import clipped
from siamhsft_ros.core.layouts import CLICK_SIDE
from siamhsft_ros.tracking.candidates import Candidate, distance, find_candidates
from siamhsft_ros.tracking.colours import share_left_out
from siamhsft_ros.tracking.model import Model
from siamhsft_ros.tracking.template import Template
from siamhsft_ros.tracking.tuning import PICKING

GROUND_PIXELS = 64
POOR_PICK = "nothing in the box stands out from its surroundings, so the track may wander; pick a distinct object"


class Picker:
    def __init__(self, model: Model, context: FrameContext) -> None:
        self._model, self._context = model, context

    def view_of(self, box: Centred) -> Candidate:
        first = Candidate(box, 1.0, self._model.look(self._context, box, self._model.blank_template))
        if not np.isfinite(first.descriptor).all():
            raise ValueError("the network gave values that are not finite for this box")
        return first

    def from_box(self, box: Centred) -> Candidate:
        """A loose box closes onto its object, and a tight one is left alone."""
        given = self.view_of(box)
        if side_of(box) < PICKING.least_loose_side or warning_for(given):
            return given
        return self._closed_in_steps(given) or self._closed_by_click(given) or given

    def _closed_in_steps(self, given: Candidate) -> Candidate | None:
        view = given
        for _ in range(PICKING.closing_steps):
            found = self._object_in(view, view.box)
            is_sure = found and found.score >= PICKING.least_score
            if not found or not is_sure or _area_share(found.box, view.box) > PICKING.settled_area:
                break
            view = self.view_of(self._clipped(found.box))
        return view if _lies_loose_in(view.box, given.box) else None

    def _closed_by_click(self, given: Candidate) -> Candidate | None:
        """A click on its middle may give only a part of the object, so the rest of the box must look like ground."""
        window = Centred(given.box * [1, 1, PICKING.ground_window, PICKING.ground_window])
        pixels = self._context.crop(window, GROUND_PIXELS)
        found = self._object_at(given.centre, side_of(given.box) / PICKING.usual_looseness)
        if not found or found.score < PICKING.least_score or not _lies_loose_in(found.box, given.box):
            return None
        left_out = share_left_out(pixels, frame_to_crop(given.box, window), frame_to_crop(found.box, window))
        return self.view_of(self._clipped(found.box)) if left_out < PICKING.most_left_out else None

    def from_point(self, point: Point) -> Candidate:
        """A click says nothing of size, so it is tried at many. The box that most of them lead to wins."""
        largest = max(min(self._context.frame.size) * PICKING.largest_share, PICKING.smallest_side)
        count = math.ceil(math.log(largest / PICKING.smallest_side, PICKING.size_step)) + 1
        sides = np.geomspace(PICKING.smallest_side, largest, count)
        answers = [self._object_at(point, side) for side in sides]
        # An answer is checked by the one given at about its own size.
        checked = (answers[np.abs(np.log(sides / side_of(seen.box))).argmin()] for seen in answers if seen)
        found = [seen for seen in checked if seen]
        if not found:
            return self.view_of(self._clipped(box_at(point, np.full(2, PICKING.blind_side))))

        def support(seen: Candidate) -> float:
            votes = sum(other.score**PICKING.score_power * float(iou(seen.box, other.box)) for other in found)
            return votes * side_of(seen.box) ** PICKING.size_power

        return self.view_of(self._clipped(max(found, key=support).box))

    def _object_at(self, point: Point, side: float) -> Candidate | None:
        """What a click on an object of about that size leads to."""
        model, around = self._model, box_at(point, np.full(2, side))
        look = model.look_narrowly if model.narrow_context else model.look
        click = box_at(point, np.full(2, CLICK_SIDE * CONTEXT * side))
        seen = self._object_in(Candidate(click, 1.0, look(self._context, around, model.blank_template)), around)
        return seen if seen and contains(seen.box, point) else None

    def _object_in(self, pick: Candidate, around: Centred) -> Candidate | None:
        """The object that the network takes a pick to mean."""
        response = self._model.look(self._context, around, Template(pick).levels)
        return next(
            (
                seen
                for seen in find_candidates(response)
                if contains(around, seen.centre) or contains(seen.box, pick.centre)
            ),
            None,
        )

    def _clipped(self, box: Centred) -> Centred:
        return clipped(box, self._context.frame.size)


def _area_share(part: Centred, whole: Centred) -> float:
    return (side_of(part) / side_of(whole)) ** 2


def _lies_loose_in(inner: Centred, outer: Centred) -> bool:
    share = _area_share(inner, outer)
    return bool(iou(inner, outer) > PICKING.inside * share) and PICKING.least_area < share < PICKING.most_area


def warning_for(first: Candidate) -> str:
    """Bare ground looks like the ground on either side of it."""
    x, y, width, height = first.box.tolist()
    shifts = (width, 0), (-width, 0), (0, height), (0, -height)
    beside = (Candidate(box_at(complex(x + dx, y + dy), first.box[2:]), 0.0, first.response) for dx, dy in shifts)
    distances = sorted(distance(first.descriptor, other.descriptor) for other in beside)
    return POOR_PICK if distances[1] < PICKING.least_distinctness else ""
