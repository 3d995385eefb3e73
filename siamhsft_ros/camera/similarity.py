"""Shift, roll and zoom of a picture."""

from dataclasses import dataclass

import numpy as np

from siamhsft_ros.core.boxes import Centred, Point, centre_of


@dataclass(frozen=True)
class Similarity:
    """Takes the point p to linear * p + shift. The length of `linear` is the scale, and its angle the roll."""

    linear: complex = 1
    shift: Point = 0

    @property
    def scale(self) -> float:
        return abs(self.linear)

    def __call__(self, point: Point) -> Point:
        return self.linear * point + self.shift

    def then(self, later: "Similarity") -> "Similarity":
        return Similarity(later.linear * self.linear, later(self.shift))

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.linear, -self.shift / self.linear)

    def move_box(self, box: Centred) -> Centred:
        """It stays upright."""
        centre = self(centre_of(box))
        return Centred(np.array([centre.real, centre.imag, self.scale * box[2], self.scale * box[3]]))
