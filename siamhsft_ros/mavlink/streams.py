"""Messages that are sent again and again."""

import math
from collections.abc import Callable

from siamhsft_ros.mavlink.dialect import Message

SHORTEST_INTERVAL = 0.02
IDLE_REPEATS = 3  # a radio may lose the one message that takes the box off the screen
IDLE_INTERVAL = 0.2


class Pace:
    """Keeps a rate on average, however unevenly it is asked."""

    def __init__(self, interval: float) -> None:
        self.interval = interval
        self._next = -math.inf

    def is_due(self, now: float) -> bool:
        if now < self._next:
            return False
        is_far_behind = now - self._next > max(self.interval, 0.1)
        self._next = (now if is_far_behind else self._next) + self.interval
        return True


class StatusStream:
    """A tracking status. Unasked, it flows only while there is a target. A change is sent at once."""

    def __init__(self, build: Callable[[float], Message], default_interval: float) -> None:
        self.build, self._default_interval = build, default_interval
        self._pace = Pace(default_interval)
        self._is_asked = self._is_disabled = self._said_active = False
        self._idle_pace, self._idles_owed = Pace(IDLE_INTERVAL), 0

    @property
    def microseconds(self) -> int:
        return -1 if self._is_disabled else round(self._pace.interval * 1e6)

    def set_interval(self, microseconds: int) -> None:
        """Negative disables it, and 0 restores the default."""
        self._is_disabled = microseconds < 0
        if not self._is_disabled:
            self._is_asked = microseconds > 0
            interval = min(microseconds, 2**31 - 1) / 1e6 or self._default_interval
            self._pace = Pace(max(interval, SHORTEST_INTERVAL))

    def resume(self) -> None:
        self._is_disabled = False

    def due(self, is_active: bool, has_target: bool, now: float) -> Message | None:
        """Even a disabled stream ends with idle, if the last that it said was active."""
        is_due = not self._is_disabled and (has_target or self._is_asked) and self._pace.is_due(now)
        if is_active and not self._said_active and not self._is_disabled:
            self._said_active, self._idles_owed, is_due = True, 0, True
        elif self._said_active and not is_active:
            self._said_active, self._idles_owed, self._idle_pace = False, IDLE_REPEATS, Pace(IDLE_INTERVAL)
        if self._idles_owed and not is_active and self._idle_pace.is_due(now):
            self._idles_owed, is_due = self._idles_owed - 1, True
        return self.build(now) if is_due else None
