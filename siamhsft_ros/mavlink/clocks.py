"""Relates other clocks to ours."""

import math
from collections import deque

from siamhsft_ros.guidance.liveness import AgeWatch

WINDOW_SECONDS = 10.0  # over which two crystals drift apart by under a millisecond
RESTART_SECONDS = 1.0  # messages of one sender are never this far out of order
LONGEST_ROUND_TRIP = 0.5


class RunningMinimum:
    """The least value of the last few seconds."""

    def __init__(self) -> None:
        self._rising: deque[tuple[float, float]] = deque(maxlen=1000)

    def add(self, time: float, value: float) -> None:
        while self._rising and (self._rising[-1][1] >= value or self._rising[-1][0] > time):
            self._rising.pop()
        self._rising.append((time, value))
        while self._rising[0][0] < time - WINDOW_SECONDS:
            self._rising.popleft()

    def at(self, time: float) -> float:
        return next((value for added, value in self._rising if added >= time - WINDOW_SECONDS), math.inf)


class BootClock:
    """A component's time since boot.

    The quickest message bounds the offset from above. An answer to TIMESYNC bounds it from below too, and
    the middle then takes out the link's own delay.
    """

    def __init__(self) -> None:
        self.restarts = 0
        self._forget()

    def _forget(self) -> None:
        self._latest = -math.inf
        self._upper, self._negated_lower = RunningMinimum(), RunningMinimum()

    def to_local(self, boot_time: float, arrival: float) -> float:
        """When a message with that time was made. Each call also teaches the offset."""
        if not boot_time:  # some gimbals leave it out
            return arrival
        if boot_time < self._latest - RESTART_SECONDS:
            self.restarts += 1
            self._forget()
        self._latest = max(self._latest, boot_time)
        self._upper.add(arrival, arrival - boot_time)
        upper, lower = self._upper.at(arrival), -self._negated_lower.at(arrival)
        return boot_time + ((upper + lower) / 2 if 0 <= upper - lower < LONGEST_ROUND_TRIP else upper)

    def add_round_trip(self, sent: float, boot_time: float, arrival: float) -> None:
        # An answer in another time base, such as the UNIX epoch, says nothing of this clock.
        if 0 <= arrival - sent < LONGEST_ROUND_TRIP and abs(boot_time - self._latest) < RESTART_SECONDS:
            self._upper.add(arrival, arrival - boot_time)
            self._negated_lower.add(arrival, boot_time - sent)


class ImageClock:
    """The clock of the images' stamps. Most drivers use ours, and some their camera's own."""

    def __init__(self) -> None:
        self._delays, self._ages = RunningMinimum(), AgeWatch()
        self._offset = 0.0

    def observe(self, stamp: float, arrival: float) -> None:
        if stamp:
            self._delays.add(arrival, arrival - stamp)
            self._ages.note(stamp, arrival)
            self._offset = self._delays.at(arrival) if self._ages.age is None else 0.0

    def stamp_at(self, time: float) -> float:
        return time - self._offset
