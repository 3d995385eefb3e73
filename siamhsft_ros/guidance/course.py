"""Where a target that has gone out of sight was heading."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from siamhsft_ros.core.boxes import Array

KEPT_SECONDS = 3.0
FITTED_SECONDS = 0.8
DOUBTED_SECONDS = 0.2  # before a box is seen to shrink, it has already begun to lag
LEAST_SECONDS = 0.15  # of sightings, to tell a velocity


@dataclass(frozen=True)
class Line:
    time: float
    place: Array
    velocity: Array

    def at(self, time: float) -> Array:
        return self.place + (time - self.time) * self.velocity


class _Sighting(NamedTuple):
    time: float
    place: Array
    is_whole: bool


class Course:
    """What still shows of a target that enters cover slows down and stops, so the last sightings are left out."""

    def __init__(self) -> None:
        self._sightings: deque[_Sighting] = deque()
        self._line: Line | None = None

    def __bool__(self) -> bool:
        return bool(self._sightings)

    def add(self, time: float, place: Array, is_whole: bool) -> None:
        self._sightings.append(_Sighting(time, place, is_whole))
        while self._sightings[0].time < time - KEPT_SECONDS:
            self._sightings.popleft()
        self._line = None

    @property
    def line(self) -> Line:
        self._line = self._line or self._fit()
        return self._line

    def _fit(self) -> Line:
        sightings = self._sightings
        last_whole = next((s for s in reversed(sightings) if s.is_whole), sightings[-1])
        end = max(last_whole.time - DOUBTED_SECONDS, min(sightings[0].time + FITTED_SECONDS, last_whole.time))
        chosen = [s for s in sightings if s.time <= end]
        chosen = [s for s in chosen if s.time >= chosen[-1].time - FITTED_SECONDS]
        if chosen[-1].time - chosen[0].time < LEAST_SECONDS:
            return Line(sightings[-1].time, sightings[-1].place, np.zeros(3))
        velocity, place = np.polyfit([s.time - end for s in chosen], [s.place for s in chosen], 1)
        return Line(end, place, velocity)
