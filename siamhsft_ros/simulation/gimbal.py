"""A gimbal over the generated scene."""

import math

import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.simulation.scene import WORLD


class SimulatedGimbal:
    """Turns at the commanded rates, after the lag of a motor."""

    def __init__(self, looking_at: Array, focal_length: float, lag_seconds: float = 0.12) -> None:
        self.looking_at = looking_at.copy()
        self._focal_length, self._lag_seconds = focal_length, lag_seconds
        self._rates = np.zeros(2)

    def step(self, yaw_rate: float, pitch_rate: float, seconds: float) -> None:
        self._rates += (np.array([yaw_rate, pitch_rate]) - self._rates) * -math.expm1(-seconds / self._lag_seconds)
        self.looking_at = np.clip(self.looking_at + self._rates * [-1, 1] * self._focal_length * seconds, 0, WORLD)
