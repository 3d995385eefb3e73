"""A pan and tilt gimbal, stabilised against the horizon."""

import math

import numpy as np

from siamhsft_ros.core.boxes import Array


class SimulatedGimbal:
    """Turns at the commanded rates, after the lag of a motor.

    `pan` runs from east towards north, and `tilt` down from the horizon, both in radians.
    """

    def __init__(self, pan: float, tilt: float, lag_seconds: float) -> None:
        self.pan, self.tilt = pan, tilt
        self._lag_seconds = lag_seconds
        self._rates = np.zeros(2)

    def step(self, seconds: float, pan_rate: float, tilt_rate: float) -> None:
        wanted = np.array([pan_rate, tilt_rate])
        change = (wanted - self._rates) * -math.expm1(-seconds / self._lag_seconds)
        pan, tilt = wanted * seconds - change * self._lag_seconds
        self._rates += change
        self.pan, self.tilt = self.pan + pan, min(max(self.tilt + tilt, -math.pi / 2), math.pi / 2)

    @property
    def orientation(self) -> Array:
        """From the camera's optical frame to east, north, up."""
        level = np.array([math.cos(self.pan), math.sin(self.pan), 0])
        forward = math.cos(self.tilt) * level - [0, 0, math.sin(self.tilt)]
        right = np.array([level[1], -level[0], 0])
        return np.column_stack([right, np.cross(forward, right), forward])
