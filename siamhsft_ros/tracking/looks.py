"""One frame's passes of the network, of which there are only so many."""

from collections.abc import Iterator

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Centred, centre_of, iou, side_of
from siamhsft_ros.tracking.candidates import Candidate, find_candidates
from siamhsft_ros.tracking.model import Model
from siamhsft_ros.tracking.template import Template
from siamhsft_ros.tracking.tuning import NEIGHBOURS, TRACK


class Looks:
    def __init__(self, model: Model, template: Template, context: FrameContext) -> None:
        self._model, self._template, self.context = model, template, context
        self.left = TRACK.looks_per_frame
        self.windows: list[Centred] = []  # that were searched in this frame

    def at(self, expected: Centred) -> Iterator[Candidate]:
        """For an object that should be in that box."""
        self.left -= 1
        response = self._model.look(self.context, expected, self._template.levels)
        self.windows.append(response.window)
        return find_candidates(response, expected)

    def by_first_view(self, expected: Centred) -> list[Candidate]:
        """For the target as the operator saw it, whatever has been learnt since."""
        self.left -= 1
        return list(find_candidates(self._model.look(self.context, expected, self._template.first_levels)))

    def narrowly_at(self, expected: Centred) -> Candidate | None:
        """A cheap look at that box alone, if the model has one and the box fits it."""
        if max(expected[2:]) > TRACK.narrow_fill * self._model.narrow_context * side_of(expected):
            return None
        self.left -= 1
        response = self._model.look_narrowly(self.context, expected, self._template.levels)
        return next(find_candidates(response, expected), None)

    def around(self, box: Centred, target: Centred | None, earlier: FrameContext | None = None) -> list[Candidate]:
        """For anything but the target, in this frame or an earlier one.

        The target is painted out, because the network suppresses all else while it is in the crop.
        """
        self.left -= 1
        painted = None if target is None else Centred(target * [1, 1, NEIGHBOURS.margin, NEIGHBOURS.margin])
        response = self._model.look(earlier or self.context, box, self._template.levels, painted)
        if earlier is None:
            self.windows.append(response.window)
        found = find_candidates(response)
        return [seen for seen in found if painted is None or _is_apart(seen, painted)]


def _is_apart(seen: Candidate, target: Centred) -> bool:
    adjoins = abs(seen.centre - centre_of(target)) < NEIGHBOURS.adjoining * side_of(target)
    return bool(iou(seen.box, target) < NEIGHBOURS.touching) and (seen.is_solid or not adjoins)
