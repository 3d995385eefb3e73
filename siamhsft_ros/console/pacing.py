"""How much to send to one viewer, and when, so that its link is used and nothing queues on it.

Every picture is acknowledged. The time that it took beyond the link's round trip is the time that the narrowest
part of the link spent on it, so each one measures the bandwidth, even while the link is mostly idle.
"""

import math
from collections import deque

SHARE = 0.8  # of the bandwidth; the rest lets queues drain, and carries state
WANTED_FPS = 7.5  # pictures grow only once the link carries this many
MOST_FPS = 30
LEAST_BYTES, MOST_BYTES = 4500, 150_000  # smaller shows too little to pick on, and larger clogs a link that fades
FIRST_BANDWIDTH, LEAST_BANDWIDTH = 25_000.0, 5000.0  # bytes a second
GAIN = 0.25  # of each measurement
SURE_SECONDS = 0.5  # a measurement that lasted so long outweighs all earlier ones
JITTER_SECONDS = 0.15  # by which an acknowledgement may be late before sending stops


class Pacer:
    def __init__(self) -> None:
        self._seconds_per_byte = 1 / FIRST_BANDWIDTH
        self._round_trip = 0.0
        self._in_flight: deque[tuple[float, int]] = deque()  # when each was sent, and its size
        self._acknowledged_at = -math.inf
        self._last_sent = -math.inf, 0

    @property
    def bandwidth(self) -> float:
        return 1 / self._seconds_per_byte

    @property
    def picture_bytes(self) -> float:
        return min(max(SHARE * self.bandwidth / WANTED_FPS, LEAST_BYTES), MOST_BYTES)

    @property
    def has_room(self) -> bool:
        """Whether no more is on its way than the link holds without a queue."""
        few = len(self._in_flight) <= self._round_trip * MOST_FPS
        return few and sum(size for _, size in self._in_flight) <= self.bandwidth * (self._round_trip + JITTER_SECONDS)

    @property
    def due_at(self) -> float:
        sent_at, size = self._last_sent
        return sent_at + size / (SHARE * self.bandwidth)

    def note_sent(self, size: int, now: float) -> None:
        self._last_sent = now, size
        self._in_flight.append(self._last_sent)

    def note_received(self, round_trip: float, now: float) -> None:
        """The oldest picture on its way has arrived. `round_trip` is that of the link with no queue."""
        if not self._in_flight:
            return
        sent_at, size = self._in_flight.popleft()
        took = max(now - max(sent_at + round_trip, self._acknowledged_at), 1e-4)
        gain = min(max(took / SURE_SECONDS, GAIN), 1.0)
        self._seconds_per_byte += gain * (min(took / size, 1 / LEAST_BANDWIDTH) - self._seconds_per_byte)
        self._round_trip, self._acknowledged_at = round_trip, now
