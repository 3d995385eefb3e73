"""The gimbal's control law."""

import math


def proportional_rates(
    ray: tuple[float, float, float], gain: float, limits: tuple[float, float]
) -> tuple[float, float]:
    """Yaw and pitch rates that turn the lens towards a ray of its optical frame, within their limits.

    As in REP 103, positive yaw turns left and positive pitch turns down.
    """
    right, down, forward = ray
    yaw = -gain * math.atan2(right, forward)
    pitch = gain * math.atan2(down, math.hypot(right, forward))
    return _limit(yaw, limits[0]), _limit(pitch, limits[1])


def _limit(rate: float, limit: float) -> float:
    return min(max(rate, -limit), limit)
