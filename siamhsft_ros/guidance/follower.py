"""The gimbal's control law. Pairs are yaw and pitch: as in REP 103, positive turns left and down."""

import math
from collections import deque

import numpy as np
from pydantic import Field

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.schema import Schema
from siamhsft_ros.guidance.sight import Sight, Stabilisation

Rates = tuple[float, float]
STOPPED: Rates = (0.0, 0.0)
LONGEST_DELAY = 2.0  # seconds
MOST_TRIM = 0.5  # of the rate limits
STUCK_SECONDS = 3.0  # an axis does not answer if for this long
STUCK_ERROR = 0.15  # it is this share of the picture off,
PROGRESS = 0.9  # and not down to this share of its worst error


class FollowerSettings(Schema):
    enabled: bool = Field(True, description="Steer. When false, it stops the gimbal and then falls silent.")
    gain: float = Field(3.0, ge=0, le=50, description="Radians per second for each radian of error.")
    integral_gain: float = Field(
        2.0, ge=0, le=100, description="Radians per second, for each radian of error that lasts a second."
    )
    feed_forward: float = Field(1.0, ge=0, le=1.5, description="The share of the target's own rate that is commanded.")
    delay: float = Field(
        0.2, ge=0, le=LONGEST_DELAY, description="Seconds of video delay to allow for, or more if the stamps show it."
    )
    dead_band: float = Field(
        0.0, ge=0, le=0.4, description="The share of the picture, each way, in which a still target is left alone."
    )
    offset_x: float = Field(
        0.0, ge=-0.45, le=0.45, description="Holds the target this share of the width to the right."
    )
    offset_y: float = Field(0.0, ge=-0.45, le=0.45, description="Holds the target this share of the height lower.")
    cover_seconds: float = Field(3.0, ge=0, le=30, description="How long to slew along an unseen target's prediction.")
    max_yaw_rate: float = Field(1.0, ge=0, le=20, description="Radians per second.")
    max_pitch_rate: float = Field(1.0, ge=0, le=20, description="Radians per second.")
    timeout: float = Field(0.25, ge=0.02, le=5, description="Seconds without input, after which the command is zero.")

    @property
    def limits(self) -> Array:
        return np.array([self.max_yaw_rate, self.max_pitch_rate])


def proportional_rates(ray: Array, settings: FollowerSettings) -> Rates:
    """All that can be done with a bare bearing."""
    return _as_rates(np.clip(settings.gain * _angles(ray), -settings.limits, settings.limits))


class Follower:
    """Commands the target's own rate, a correction in proportion to the error, and a trim that integrates it.

    The trim makes up for what the rate misses: the aircraft's own travel where there is no pose, and a gimbal
    that turns less than it is told. Use a new Follower after every stop.
    """

    def __init__(self) -> None:
        self._trim = np.zeros(2)
        self._corrections: deque[tuple[float, Array]] = deque()  # when each was commanded, oldest first
        self._fading_error = np.zeros(2)
        self._stuck_seconds, self._worst_error = np.zeros(2), np.zeros(2)
        self._regime: tuple[FollowerSettings, bool] | None = None

    def steer(self, sight: Sight, now: float, age: float, settings: FollowerSettings) -> Rates | None:
        """None once the target has been unseen too long. `age` is the frame's, as far as its stamp shows it."""
        if not sight.is_seen and (sight.unseen_seconds > settings.cover_seconds or not settings.cover_seconds):
            return None
        step = now - self._corrections[-1][0] if self._corrections else 0.0
        shown_error = self._error(sight, settings)
        error = shown_error - self._corrected_since(now - max(age, settings.delay), now)
        band = settings.dead_band * np.array(sight.fov)
        about_x, about_y, _ = sight.angular_velocity
        carried = settings.feed_forward * np.array([-about_y, -about_x]) + self._trim
        wanted = _beyond(carried + settings.gain * error, settings.gain * band)
        rates = np.clip(wanted, -settings.limits, settings.limits)
        self._corrections.append((now, rates - carried))

        is_new, self._regime = self._regime != (settings, sight.is_seen), (settings, sight.is_seen)
        self._integrate(_beyond(error, band), step, is_new or (rates != wanted).any(), settings)
        self._unwind(np.abs(_beyond(shown_error, band)) / sight.fov, step)
        return _as_rates(rates)

    @staticmethod
    def _error(sight: Sight, settings: FollowerSettings) -> Array:
        if not sight.is_seen and sight.stabilisation is Stabilisation.UNSTABILISED:
            return np.zeros(2)  # nothing would show a correction take effect
        across, down = (2 * math.tan(min(fov, 3) / 2) for fov in sight.fov)
        return _angles(sight.direction) - _angles(np.array([settings.offset_x * across, settings.offset_y * down, 1]))

    def _corrected_since(self, start: float, now: float) -> Array:
        """The angle that corrections have turned, which the frame cannot show yet (a Smith predictor)."""
        while len(self._corrections) > 1 and self._corrections[1][0] < now - LONGEST_DELAY:
            self._corrections.popleft()
        turned, end = np.zeros(2), now
        for time, rates in reversed(self._corrections):
            turned += rates * (end - max(time, start))
            if (end := time) <= start:
                break
        return turned

    def _integrate(self, error: Array, step: float, holds: bool, settings: FollowerSettings) -> None:
        """The part of an error that the gain is removing anyway is left out, or each new target would overshoot."""
        self._fading_error = error if holds else self._fading_error * math.exp(-settings.gain * step)
        most = MOST_TRIM * settings.limits * (settings.integral_gain > 0)
        self._trim = np.clip(self._trim + settings.integral_gain * (error - self._fading_error) * step, -most, most)

    def _unwind(self, error: Array, step: float) -> None:
        """At an end stop the trim would grow to its limit, and throw the target out when it comes back in reach."""
        self._worst_error = np.maximum(self._worst_error, error) * (error > STUCK_ERROR)
        is_stuck = error > np.maximum(PROGRESS * self._worst_error, STUCK_ERROR)
        self._stuck_seconds = (self._stuck_seconds + step) * is_stuck
        given_up = self._stuck_seconds > STUCK_SECONDS
        self._trim[given_up] = self._stuck_seconds[given_up] = 0


def _angles(ray: Array) -> Array:
    right, down, forward = ray
    return np.array([-math.atan2(right, forward), math.atan2(down, math.hypot(right, forward))])


def _beyond(values: Array, band: Array) -> Array:
    return values - np.clip(values, -band, band)


def _as_rates(rates: Array) -> Rates:
    return rates.item(0), rates.item(1)
