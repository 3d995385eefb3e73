"""What every source of pictures gives."""

import math
from typing import NamedTuple

from siamhsft_ros.core.boxes import Array

SAME_TIME = 1e-5  # seconds; a time copied from a table has been rounded


class Shot(NamedTuple):
    number: int  # from 0 at the source's beginning; it skips frames that cannot be read
    time: float  # seconds: the source's own stamp, or else since its first frame
    pixels: Array  # BGR


class Start(NamedTuple):
    """The first frame wanted. A time before the source's first stamp counts from that stamp."""

    frame: int = 0
    time: float = -math.inf

    def is_reached(self, number: int, time: float, first_time: float) -> bool:
        wanted = self.time if self.time >= first_time - SAME_TIME else first_time + self.time
        return number >= self.frame and time >= wanted - SAME_TIME


BEGINNING = Start()
