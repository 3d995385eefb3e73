"""What lay beside the target's path before it came. A box that shows just that has lost the target.

This needs no network, so it holds even after the template has learnt a tree as the target.
It misses what parallax changes too much, such as a post that the camera circles.
"""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.boxes import Array, Centred, centre_of, contains, iou, scaled, side_of
from siamhsft_ros.core.crops import crop, frame_to_crop, window_around
from siamhsft_ros.tracking.motion import MotionFilter
from siamhsft_ros.tracking.tuning import SCENERY


@dataclass(frozen=True)
class _Plate:
    """A picture of the target's surroundings. Its boxes are in pixels of the first frame."""

    pixels: Array
    window: Centred
    target: Centred
    time: float


class Scenery:
    def __init__(self, context: FrameContext) -> None:
        self._plates: deque[_Plate] = deque(maxlen=SCENERY.plates)
        self._to_present, self._shot = Similarity(), context.shot

    def predict(self, context: FrameContext) -> None:
        self._to_present = self._to_present.then(context.motion)
        if context.shot != self._shot or abs(math.log(self._to_present.scale)) > SCENERY.most_zoom:
            self._plates.clear()
            self._to_present, self._shot = Similarity(), context.shot

    def remember(self, context: FrameContext, target: Centred) -> None:
        """Whenever the target has moved on."""
        last = self._plates[-1] if self._plates else None
        if last and context.time - last.time < SCENERY.plate_every:
            return
        to_first = self._to_present.inverse()
        place = to_first.move_box(target)
        if not last or abs(centre_of(place) - centre_of(last.target)) > SCENERY.plate_spacing * side_of(place):
            window = window_around(target, SCENERY.plate_sides)
            pixels = context.crop(window, SCENERY.plate_pixels)
            self._plates.append(_Plate(pixels, to_first.move_box(window), place, context.time))

    def likeness(self, context: FrameContext, box: Centred, motion: MotionFilter) -> float:
        """The correlation of an object's box with what was there before the target; 0 if unknown, or if it moves."""
        if abs(motion.velocity) > SCENERY.most_speed * motion.side:
            return 0.0
        place = self._to_present.inverse().move_box(box)
        plate = next((plate for plate in reversed(self._plates) if iou(plate.target, place) == 0), None)
        if not plate or not contains(plate.window, centre_of(place)):
            return 0.0
        now = _smooth(context.crop(box, SCENERY.compared_pixels))
        if now.std() < SCENERY.least_contrast:  # OpenCV finds a blank patch everywhere
            return 0.0
        searched = scaled(place, SCENERY.searched_pixels / SCENERY.compared_pixels)
        in_plate = Centred(SCENERY.plate_pixels * frame_to_crop(searched, plate.window))
        before = _smooth(crop(plate.pixels, in_plate, SCENERY.searched_pixels))
        _, best, _, corner = cv2.minMaxLoc(cv2.matchTemplate(before, now, cv2.TM_CCOEFF_NORMED))
        shift = (np.array(corner) + SCENERY.compared_pixels / 2) / SCENERY.searched_pixels - 0.5
        found = Centred(place + [*(shift * searched[2:]), 0, 0])
        return best if iou(found, plate.target) < SCENERY.same_object else 0.0


def _smooth(pixels: Array) -> Array:
    return cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (3, 3), 0)
