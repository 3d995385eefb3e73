"""A frame in which the target was certain. Whatever else it shows is not the target."""

import math
from dataclasses import replace

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.registration import rescaling
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.boxes import Centred, centre_of, side_of
from siamhsft_ros.tracking.looks import Looks
from siamhsft_ros.tracking.motion import MotionFilter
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

    def others_like(self, suspect: Centred, target: MotionFilter, looks: Looks, with_target: bool) -> list[Subject]:
        """What was where a suspect would have been, had it stood still or else travelled with the target.

        It takes a look, if the snapshot shows that place.
        """
        now = looks.context
        then = replace(self._context, is_grey=now.is_grey)
        travel = target.position - self._to_present(centre_of(self._target)) if with_target else 0
        to_present = self._to_present.then(Similarity(1, travel))
        place = to_present.inverse().move_box(suspect)
        stood_still = with_target and abs(travel) < target.side
        if now.shot != then.shot or stood_still or not then.frame.contains(centre_of(place)):
            return []
        others = [Subject(seen, then) for seen in looks.around(place, self._target, then)]
        for other in others:
            other.prove_other()
            other.motion.assume_still()
            other.motion.predict(replace(now, motion=to_present))
            other.motion.velocity = target.velocity if with_target else 0
        return others
