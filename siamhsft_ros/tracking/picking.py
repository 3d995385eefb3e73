"""From an operator's box or click to the first view of the object that they meant."""

import math

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Centred, Point, box_at, contains, iou, side_of
from siamhsft_ros.core.crops import CONTEXT
from siamhsft_ros.core.frame import MIN_BOX_SIDE, clipped
from siamhsft_ros.core.layouts import CLICK_SIDE
from siamhsft_ros.tracking.candidates import Candidate, distance, find_candidates
from siamhsft_ros.tracking.model import Model
from siamhsft_ros.tracking.template import Template
from siamhsft_ros.tracking.tuning import PICKING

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
        given = view = self.view_of(box)
        for _ in range(0 if warning_for(given) else PICKING.closing_steps):
            found = self._object_in(view, view.box)
            if (
                not found
                or found.score < PICKING.least_score
                or _area_share(found.box, view.box) > PICKING.settled_area
            ):
                break
            view = self.view_of(self._clipped(found.box))
        share = _area_share(view.box, box)
        inside = iou(view.box, box) > PICKING.inside * share
        return view if inside and PICKING.least_area < share < PICKING.most_area else given

    def from_point(self, point: Point) -> Candidate:
        """A click says nothing of size, so it is tried at many. The box that most of them lead to wins."""
        largest = max(min(self._context.frame.size) * PICKING.largest_share, PICKING.smallest_side)
        count = math.ceil(math.log(largest / PICKING.smallest_side, PICKING.size_step)) + 1
        tries = [self._object_at(point, side) for side in np.geomspace(PICKING.smallest_side, largest, count)]
        found = [seen for seen in tries if seen]
        if not found:
            return self.view_of(self._clipped(box_at(point, np.full(2, PICKING.blind_side))))

        def support(seen: Candidate) -> float:
            votes = sum(other.score**PICKING.score_power * float(iou(seen.box, other.box)) for other in found)
            return votes * side_of(seen.box) ** PICKING.size_power

        return self.view_of(self._clipped(max(found, key=support).box))

    def _object_at(self, point: Point, side: float) -> Candidate | None:
        """What a click at about that size leads to, when it is asked again at the size that it gave."""
        seen = None
        for _ in range(2):
            around = box_at(point, np.full(2, side))
            click = box_at(point, np.full(2, CLICK_SIDE * CONTEXT * side))
            seen = self._object_in(Candidate(click, 1.0, self.view_of(around).response), around)
            if not seen or not contains(seen.box, point):
                return None
            side = max(side_of(seen.box), MIN_BOX_SIDE)
        return seen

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


def warning_for(first: Candidate) -> str:
    """Bare ground looks like the ground on either side of it."""
    x, y, width, height = first.box.tolist()
    shifts = (width, 0), (-width, 0), (0, height), (0, -height)
    beside = (Candidate(box_at(complex(x + dx, y + dy), first.box[2:]), 0.0, first.response) for dx, dy in shifts)
    distances = sorted(distance(first.descriptor, other.descriptor) for other in beside)
    return POOR_PICK if distances[1] < PICKING.least_distinctness else ""
