"""Ways to run a network on one crop."""

import os
from collections.abc import Sequence
from typing import Protocol

from siamhsft_ros.core.boxes import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this as it loads


class Engine(Protocol):
    description: str

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """`Network.forward` for a batch of one. The arrays returned are the caller's to keep.

        An engine with a true `takes_narrow_crops` is also given crops of the architecture's `narrow_size`.
        """
