"""A frame in which the target was certain. Whatever else it shows is not the target."""

import math
from dataclasses import replace

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.registration import rescaling
from siamhsft_ros.core.boxes import Centred, side_of
from siamhsft_ros.tracking.looks import Looks
from siamhsft_ros.tracking.subject import Subject

KEPT_SIDE = 40  # pixels of the target's side, at least
KEPT_PIXELS = 2**21  # at most


class Snapshot:
    def __init__(self, context: FrameContext, target: Centred) -> None:
        frame = context.frame
        shrink = max(int(side_of(target) / KEPT_SIDE), math.ceil(math.sqrt(frame.area / KEPT_PIXELS)))
        # A copy, since callers reuse their buffers and draw on them.
        kept = frame.shrunk(shrink)
        self.time = context.time
        self._context = replace(context, frame=kept)
        self._to_present = rescaling(kept.size, frame.size)
        self._target = self._to_present.inverse().move_box(target)

    def carry(self, context: FrameContext) -> None:
        if context.shot == self._context.shot:
            self._to_present = self._to_present.then(context.motion)

    def others_around(self, box: Centred, looks: Looks) -> list[Subject]:
        """What stood at the place where that box of the present frame is. Takes a look, if the snapshot shows it."""
        now = looks.context
        then = replace(self._context, is_grey=now.is_grey)
        place = self._to_present.inverse().move_box(box)
        if now.shot != then.shot or not then.frame.contains(complex(*place[:2])):
            return []
        others = [Subject(seen, then) for seen in looks.around(place, self._target, then)]
        for other in others:
            other.seen_with_target = True
            other.motion.predict(replace(now, motion=self._to_present))
        return others
