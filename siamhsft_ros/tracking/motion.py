"""Predicts where the target will be, from its own motion and the camera's."""

import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import ASSUMED_FPS, MIN_BOX_SIDE, Frame
from siamhsft_ros.tracking.camera_motion import Scenery
from siamhsft_ros.tracking.colours import colour_likeness

VELOCITY_GAIN = 0.4
HORIZON = 1.5  # seconds; a longer gap says nothing about where the target went
SAME_SCENE, OTHER_SCENE = 0.85, 0.6  # likeness of two frames' colours
STRANGE = 0.5  # half way from the one to the other
_SMALLEST = np.array([0, 0, MIN_BOX_SIDE, MIN_BOX_SIDE])


class Clock:
    """Seconds between frames. A stamp that is missing, zero, repeats or jumps back counts as a usual step."""

    def __init__(self, stamp: float | None) -> None:
        self._stamp = stamp
        self.usual_step = self.step = 1 / ASSUMED_FPS

    def tick(self, stamp: float | None) -> None:
        step = stamp - self._stamp if stamp and self._stamp is not None else 0.0
        self._stamp, self.step = stamp, step if step > 1e-4 else self.usual_step
        self.usual_step += 0.3 * (min(self.step, 3 * self.usual_step) - self.usual_step)

    @property
    def span(self) -> float:
        """The step to divide by: frames that arrive in a burst must not inflate a velocity."""
        return max(self.step, self.usual_step)


class Motion:
    def __init__(self, frame: Frame, box: Array, stamp: float | None) -> None:
        self.box, self.frame_size, self.clock = box, frame.size, Clock(stamp)
        self.image_velocity = np.zeros(2)  # pixels per second
        self.cut = False  # the picture has changed wholesale since the target was seen
        self._velocity = np.zeros(2)  # against the scenery
        self._scenery = self._scenery_when_seen = Scenery(frame)
        self._centre_when_seen = self._previous_centre = box[:2]

    def rescale(self, scale: Array, frame_size: tuple[int, int]) -> None:
        self.box, self._velocity, self.frame_size = self.box * np.tile(scale, 2), self._velocity * scale, frame_size
        self._centre_when_seen = self._centre_when_seen * scale

    def predict(self, frame: Frame, stamp: float | None) -> None:
        self.clock.tick(stamp)
        earlier, self._scenery, self._previous_centre = self._scenery, Scenery(frame), self.box[:2]
        shift = self._scenery.shift_since(earlier)
        # Water and sky give no shift either, but keep their colours.
        self.cut = self.cut or (shift is None and self.strangeness() > STRANGE)
        if not self.cut:
            move = self._velocity * min(self.clock.step, HORIZON)
            self._place(self.box[:2] + (move if shift is None else move + shift), self.box[2:])

    def correct(self, centre: Array, size: Array, trust: float = 1.0) -> None:
        error = trust * (centre - self.box[:2])
        self._velocity = trust * self._velocity + VELOCITY_GAIN / self.clock.span * error
        self._place(self.box[:2] + error, size)

    def mark_seen(self) -> None:
        self._scenery_when_seen, self._centre_when_seen, self.cut = self._scenery, self.box[:2], False
        self.image_velocity += 0.5 * ((self.box[:2] - self._previous_centre) / self.clock.span - self.image_velocity)

    def jump(self, box: Array) -> None:
        self._place(box[:2], box[2:])
        self._previous_centre, self._velocity, self.image_velocity = self.box[:2], np.zeros(2), np.zeros(2)

    def slow_down(self, factor: float) -> None:
        self._velocity = factor * self._velocity

    def strangeness(self) -> float:
        """0 while the camera shows the scene in which the target was last seen, 1 for another."""
        likeness = colour_likeness(self._scenery.colours, self._scenery_when_seen.colours)
        return min(max((SAME_SCENE - likeness) / (SAME_SCENE - OTHER_SCENE), 0), 1)

    def likely_places(self) -> list[Array]:
        """The spot where the target was last seen, if the scenery is recognised, and the prediction."""
        shift = self._scenery.shift_since(self._scenery_when_seen)
        return [*([] if shift is None else [self._centre_when_seen + shift]), *([] if self.cut else [self.box[:2]])]

    def _place(self, centre: Array, size: Array) -> None:
        self.box = np.maximum(np.minimum(np.concatenate([centre, size]), self.frame_size * 2), _SMALLEST)
