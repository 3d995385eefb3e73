"""When a pursuit may make do with a narrow look, and when it may believe that look without asking who it shows."""

import math

from siamhsft_ros.tracking.tuning import TRACK


class Schedule:
    def __init__(self) -> None:
        self._was_clear, self._trusted_until = False, -math.inf
        self._full_look_at, self._full_score = -math.inf, 0.0
        self._link_at = math.inf

    def doubt(self) -> None:
        self._was_clear, self._trusted_until = False, -math.inf

    def note_clear(self, time: float, trusted_for: float) -> None:
        """This frame left no doubt."""
        self._was_clear, self._trusted_until = True, time + trusted_for
        self._link_at = time + trusted_for / 2

    def note_full_look(self, time: float, score: float | None) -> None:
        """The score is None if it showed nothing."""
        self._full_look_at, self._full_score = (-math.inf, 0.0) if score is None else (time, score)

    def trusts(self, time: float) -> bool:
        return time < self._trusted_until

    def link_is_due(self, time: float) -> bool:
        """Half way through a trust. A target that turns changes too much from one end of it to the other."""
        return time >= self._link_at

    def note_link(self) -> None:
        self._link_at = math.inf

    def allows_a_glance(self, time: float) -> bool:
        return self._was_clear and (self.trusts(time) or time - self._full_look_at < TRACK.full_look_every)

    def recent_full_score(self, time: float) -> float | None:
        return self._full_score if time - self._full_look_at < TRACK.narrow_seconds else None
