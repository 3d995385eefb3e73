"""The line from the camera to the target, and how fast it turns once the camera's own turning is taken out."""

import math

import numpy as np

from siamhsft_ros.camera.rotations import cross_matrix, from_rotation_vector, turn_between, unit
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.guidance.course import Course

BANDWIDTH = 4.0  # rad/s, of the filter. It is a matter of time alone, so that every lens behaves alike.
FIRST_RATE_VARIANCE = 300.0  # of an unknown rate, in measurement variances a second squared
RESUMED_RATE_VARIANCE = 10.0  # of the rate that a target had before it was hidden
BREAK_SECONDS = 0.4  # unseen, after which the filter starts again
COURSE_SECONDS = 4.0  # unseen, after which the old rate says nothing
FADING_SECONDS = 2.0  # of a rate that cannot be measured


class SightFilter:
    """A Kalman filter of constant rate on the sphere, in a frame that does not turn with the camera.

    Each frame, call `turn` if the camera's turn is known, and then `see` or `predict`.
    Both take and give vectors of the optical frame.
    """

    def __init__(self, time: float, ray: Array) -> None:
        self.orientation = np.eye(3)  # from the optical frame to the stabilised one
        self._course = Course()
        self._last_ray, self._knows_turn = ray, False
        self._start(time, ray, np.zeros(3), FIRST_RATE_VARIANCE)
        self._course.add(time, ray, is_whole=True)

    def _start(self, time: float, direction: Array, rate: Array, rate_variance: float) -> None:
        self._seen_at, self._direction, self._rate = time, direction, rate
        self._variances = 1.0, 0.0, rate_variance  # of the angle, between the two, and of the rate

    def turn(self, turn: Array) -> None:
        self.orientation, self._knows_turn = self.orientation @ turn, True

    def see(self, time: float, ray: Array, is_whole: bool) -> Array:
        """Gives the line's angular velocity."""
        step = time - self._seen_at
        if step > COURSE_SECONDS:
            self._start(time, self.orientation @ ray, np.zeros(3), FIRST_RATE_VARIANCE)
        elif step > BREAK_SECONDS:
            self._start(time, self.orientation @ ray, self._on_course(time)[1], RESUMED_RATE_VARIANCE)
        elif step > 0:
            self._direction, self._seen_at = from_rotation_vector(self._rate * step) @ self._direction, time
            if self._knows_turn:
                self._correct(self.orientation @ ray, step)
            else:
                self._assume_camera_shows(self._direction, ray)
                self._rate = self._rate * math.exp(-step / FADING_SECONDS)
        self._course.add(time, self.orientation @ ray, is_whole)
        self._last_ray, self._knows_turn = ray, False
        return self._rate @ self.orientation

    def predict(self, time: float) -> tuple[Array, Array]:
        """Gives the ray, and its angular velocity."""
        direction, rate = self._on_course(time)
        if not self._knows_turn:
            self._assume_camera_shows(direction, self._last_ray)
        self._last_ray, self._knows_turn = direction @ self.orientation, False
        return self._last_ray, rate @ self.orientation

    def _on_course(self, time: float) -> tuple[Array, Array]:
        line = self._course.line
        return sight_of(line.at(time), line.velocity)

    def _assume_camera_shows(self, direction: Array, ray: Array) -> None:
        self.orientation = from_rotation_vector(turn_between(self.orientation @ ray, direction)) @ self.orientation

    def _correct(self, direction: Array, step: float) -> None:
        angle, both, rate = self._variances
        wander = BANDWIDTH**4 * step
        angle += 2 * step * both + step**2 * rate + wander * step**3 / 3
        both += step * rate + wander * step**2 / 2
        rate += wander * step
        angle_gain, rate_gain = angle / (angle + 1), both / (angle + 1)
        error = turn_between(self._direction, direction)
        self._direction = unit(from_rotation_vector(angle_gain * error) @ self._direction)
        self._rate = self._rate + rate_gain * error
        self._rate -= (self._rate @ self._direction) * self._direction
        self._variances = angle * (1 - angle_gain), both * (1 - angle_gain), rate - rate_gain * both


def sight_of(offset: Array, velocity: Array) -> tuple[Array, Array]:
    """The direction of something at that offset and relative velocity, and that direction's angular velocity."""
    return unit(offset), cross_matrix(offset) @ velocity / (offset @ offset)
