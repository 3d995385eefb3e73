"""How a camera's exposure and white balance differ from those that the target's look was learnt at."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from siamhsft_ros.camera.registration import COLUMNS, ROWS, Registration, Thumbnail, rescaling
from siamhsft_ros.core.boxes import Array

GAIN_NOISE = 0.02  # a smaller change of log brightness between frames is no change of exposure
TINT_NOISE = 0.008  # likewise, of the log ratio of blue or red to green
SETTLING_SECONDS = 10.0  # in which a new tone comes to count as the normal one, so that errors cannot pile up
MOST_COMPENSATION, MOST_TINT = 4.0, 2.0
LEAST_COMPENSATION = 0.03
PATCHES = (16, 10)  # whose colours are compared
DARKEST, BRIGHTEST = 15, 240  # levels, beyond which a patch has lost its colour
LEAST_PATCHES = 30


@dataclass(frozen=True)
class Tone:
    exposure: float = 1.0  # how much brighter the camera shows things than it used to
    blue: float = 1.0  # and how much stronger these two are beside green
    red: float = 1.0

    def exposed(self, gain: float) -> "Tone":
        return Tone(self.exposure * gain, self.blue, self.red) if abs(math.log(gain)) > GAIN_NOISE else self

    def balanced(self, earlier: Thumbnail, later: Thumbnail, change: Registration) -> "Tone":
        """With the change of white balance between two frames of one shot."""
        # A change of the mean colour is quick to see, but may come from what has moved into the picture.
        shifts = (abs(math.log(now / before)) for now, before in zip(later.tint, earlier.tint, strict=True))
        if earlier.is_grey or later.is_grey or max(shifts) < TINT_NOISE:
            return self
        blue, red = _change_of_tint(earlier, later, change)
        blue, red = (min(max(tint, 1 / MOST_TINT), MOST_TINT) for tint in (self.blue * blue, self.red * red))
        return Tone(self.exposure, blue, red)

    def settled(self, seconds: float) -> "Tone":
        kept = math.exp(-seconds / SETTLING_SECONDS)
        return Tone(self.exposure**kept, self.blue**kept, self.red**kept)

    def undone_in(self, pixels: Array) -> Array:
        gain = min(max(1 / self.exposure, 1 / MOST_COMPENSATION), MOST_COMPENSATION)
        if max(abs(self.blue - 1), abs(self.red - 1)) > LEAST_COMPENSATION:
            green = gain * (0.114 * self.blue + 0.587 + 0.299 * self.red)  # exposure is measured in luma
            return cv2.transform(pixels, np.diag([green / self.blue, green, green / self.red]))
        return pixels if abs(gain - 1) < LEAST_COMPENSATION else cv2.convertScaleAbs(pixels, alpha=gain)


def _change_of_tint(earlier: Thumbnail, later: Thumbnail, change: Registration) -> list[float]:
    """The median over patches that both frames show."""
    motion = rescaling(later.frame_size, earlier.frame_size).then(change.motion)
    turn, shift, pixel = motion.linear, motion.shift, np.divide(later.frame_size, (2 * COLUMNS, 2 * ROWS))
    in_frame = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    moved = cv2.warpAffine(earlier.colour, in_frame * [*pixel, 1] / pixel[:, None], (2 * COLUMNS, 2 * ROWS))
    patches = np.array([cv2.resize(image, PATCHES, interpolation=cv2.INTER_AREA) for image in (moved, later.colour)])
    before, now = patches[:, ((patches > DARKEST) & (patches < BRIGHTEST)).all((0, 3))].astype(np.float32)
    if len(now) < LEAST_PATCHES:
        return [1.0, 1.0]
    ratios = np.median((now / before)[:, ::2] / (now / before)[:, 1:2], 0).tolist()
    return [ratio if abs(math.log(ratio)) > TINT_NOISE else 1.0 for ratio in ratios]
