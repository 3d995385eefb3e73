"""From an operator's box or click to the first view of the object that they meant."""

import math

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Centred, Point, box_at, iou, scaled, side_of
from siamhsft_ros.core.crops import CONTEXT, frame_to_crop, window_around
from siamhsft_ros.core.frame import clipped
from siamhsft_ros.core.layouts import CLICK_SIDE, PickLayout
from siamhsft_ros.core.specs import PICKER
from siamhsft_ros.tracking.candidates import Candidate, distance, find_candidates
from siamhsft_ros.tracking.model import Model
from siamhsft_ros.tracking.tuning import APPEARANCE, PICKING

POOR_PICK = "nothing in the box stands out from its surroundings, so the track may wander; pick a distinct object"


class Picker:
    """Picks are rare, so it stays on the CPU."""

    def __init__(self, engine: str, threads: int) -> None:
        self._model = Model(PICKER, "cpu", engine if engine == "eager" else "auto", threads)

    def close(self, context: FrameContext, box: Centred) -> Centred:
        """A loose box closes onto its object, and a tight one is left alone."""
        found = self._object_in(context, box)
        return found if found is not None and _lies_loose_in(found, box) else box

    def object_at(self, context: FrameContext, point: Point) -> Centred:
        """A click says nothing of size, so it is tried at many. The picker scores a wrong size low."""
        largest = max(min(context.frame.size) * PICKING.largest_share, PICKING.smallest_side)
        count = math.ceil(math.log(largest / PICKING.smallest_side, PICKING.size_step)) + 1
        found = []
        for side in np.geomspace(PICKING.smallest_side, largest, count):
            around, click = (box_at(point, np.full(2, share * side)) for share in (1, CLICK_SIDE * CONTEXT))
            if seen := self._object_meant(context, click, around):
                found.append(seen)
        if not found:
            return clipped(box_at(point, np.full(2, PICKING.blind_side)), context.frame.size)
        agreed = _consensus(found)
        # A click often finds most of an object, and a loose box around that finds the rest.
        whole = self._object_in(context, scaled(agreed, PICKING.usual_looseness))
        return clipped(agreed, context.frame.size) if whole is None else whole

    def _object_in(self, context: FrameContext, box: Centred) -> Centred | None:
        found = self._object_meant(context, box, scaled(box, 1 / PICKING.usual_looseness))
        if not found or found.score < PICKING.least_score:
            return None
        return clipped(found.box + PICKING.kept_margin * (box - found.box), context.frame.size)

    def _object_meant(self, context: FrameContext, pick: Centred, around: Centred) -> Candidate | None:
        layout = self._model.layout
        assert isinstance(layout, PickLayout)
        response = self._model.look(context, around, layout.marks(frame_to_crop(pick, window_around(around))))
        return next((seen for seen in find_candidates(response) if iou(seen.box, pick) > 0), None)


def first_view(model: Model, context: FrameContext, box: Centred) -> Candidate:
    first = Candidate(box, APPEARANCE.first_score, model.look(context, box, model.blank_template))
    if not np.isfinite(first.descriptor).all():
        raise ValueError("the network gave values that are not finite for this box")
    return first


def _consensus(answers: list[Candidate]) -> Centred:
    """The mean of those that agree with the best supported one."""
    boxes = Centred(np.array([seen.box for seen in answers]))
    votes = np.array([seen.score**PICKING.score_power * side_of(seen.box) ** PICKING.size_power for seen in answers])
    overlaps = iou(Centred(boxes[:, None]), boxes)
    votes *= overlaps[(overlaps @ votes).argmax()] > PICKING.same_object
    return votes @ boxes / votes.sum()


def _lies_loose_in(inner: Centred, outer: Centred) -> bool:
    share, with_blur = ((side_of(size) / side_of(outer)) ** 2 for size in (inner, inner[2:] + PICKING.blur))
    is_inside = bool(iou(inner, outer) > PICKING.inside * share)
    return is_inside and share > PICKING.least_area and with_blur < PICKING.most_area


def warning_for(first: Candidate) -> str:
    """Bare ground looks like the ground on either side of it."""
    x, y, width, height = first.box.tolist()
    shifts = (width, 0), (-width, 0), (0, height), (0, -height)
    beside = (Candidate(box_at(complex(x + dx, y + dy), first.box[2:]), 0.0, first.response) for dx, dy in shifts)
    distances = sorted(distance(first.descriptor, other.descriptor) for other in beside)
    return POOR_PICK if distances[1] < PICKING.least_distinctness else ""
