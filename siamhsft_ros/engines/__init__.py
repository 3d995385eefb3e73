"""Ways to run a network on one crop."""

from collections.abc import Sequence
from typing import Protocol

from siamhsft_ros.tracking.geometry import Array


class Engine(Protocol):
    description: str

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """`SiamHSFT.forward` for a batch of one. The arrays returned are the caller's to keep."""
