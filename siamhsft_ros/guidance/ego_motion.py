"""How the camera has turned from one frame to the next, by the picture and the pose together."""

from dataclasses import dataclass

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.poses import CameraPose
from siamhsft_ros.camera.rotations import from_rotation_vector, to_rotation_vector
from siamhsft_ros.camera.turning import turn_shown_by
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.guidance.sight import Stabilisation
from siamhsft_ros.tracking.tuning import gain_over

DRIFT_MEMORY = 1.0  # seconds
VELOCITY_MEMORY = 0.3


@dataclass(frozen=True)
class View:
    context: FrameContext
    lens: Lens
    pose: CameraPose | None


class EgoMotion:
    """A complementary filter: quick changes come from the picture, and the slow rest from the pose.

    The picture is never out of step with the box, but drifts as the aircraft travels. A pose does not drift, but
    if it is a tenth of a second out of step, the gimbal's own motion passes for the target's, and the loop rings.
    """

    def __init__(self) -> None:
        self.stabilisation = Stabilisation.UNSTABILISED
        self.velocity = np.zeros(3)  # of the camera, in the pose's frame
        self._drift = np.zeros(3)  # rad/s, of the pose against the picture, in the optical frame
        self._compared_seconds = 0.0

    def turn(self, last: View, view: View) -> Array | None:
        """Takes this frame's rays to the last one's. None if neither source knows."""
        step = view.context.time - last.context.time
        shown, stated = _turn_in_picture(last, view), None
        if step > 0 and last.pose and view.pose and last.pose.frame_id == view.pose.frame_id:
            velocity = (view.pose.position - last.pose.position) / step
            self.velocity = self.velocity + gain_over(step, VELOCITY_MEMORY) * (velocity - self.velocity)
            if view.pose.is_steady_for(view.lens):
                stated = last.pose.orientation.T @ view.pose.orientation
        if stated is None:
            self.stabilisation = Stabilisation.UNSTABILISED if shown is None else Stabilisation.BY_PICTURE
            return shown
        self.stabilisation = Stabilisation.BY_POSE
        if shown is None:
            return stated
        self._compared_seconds += step
        gain = max(gain_over(step, DRIFT_MEMORY), step / self._compared_seconds)
        self._drift += gain * (to_rotation_vector(shown.T @ stated) / step - self._drift)
        return shown @ from_rotation_vector(self._drift * step)


def _turn_in_picture(last: View, view: View) -> Array | None:
    if not view.context.motion_is_measured or view.context.shot != last.context.shot:
        return None
    try:
        return turn_shown_by(view.context.motion, last.lens, view.lens)
    except ValueError:  # a fisheye's picture has moved beyond its circle
        return None
