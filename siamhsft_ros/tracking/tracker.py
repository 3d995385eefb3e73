"""The tracker that the node, the command line and the benchmarks all drive."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.checkpoint import find_checkpoint, read_architecture
from siamhsft_ros.core.frame import Frame, check_box
from siamhsft_ros.core.result import Result
from siamhsft_ros.core.specs import DEFAULT_MODEL
from siamhsft_ros.engines import selection
from siamhsft_ros.tracking.matcher import Matcher
from siamhsft_ros.tracking.settings import Settings
from siamhsft_ros.tracking.track import Track

logger = logging.getLogger(__name__)


class Tracker:
    """Follows one target. Use it from one thread at a time.

    model: a shipped model's name, or the path of a checkpoint.
    device: auto, cpu, cuda or cuda:N.
    engine: auto takes the fastest; see `engines.selection.ENGINES`.
    """

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        device: str = "auto",
        threads: int = 1,
        engine: str = "auto",
        settings: Settings | None = None,
    ) -> None:
        checkpoint = find_checkpoint(model)
        architecture = read_architecture(checkpoint)
        self.settings = settings or Settings()
        self.engine = selection.create_engine(checkpoint, device, engine, threads)
        self._matcher = Matcher(self.engine, architecture)
        self._track: Track | None = None
        logger.info("Running %s with %s", model, self.engine.description)

    def init(self, frame: Array | Frame, box: Iterable[float], stamp: float | None = None) -> Result:
        """Starts on the box x, y, width, height. A ValueError leaves the present track running."""
        frame = Frame.of(frame)
        self._track = Track(self._matcher, frame, check_box(box, frame.size), _check_stamp(stamp))
        return self._track.result

    def update(self, frame: Array | Frame, stamp: float | None = None) -> Result:
        """`stamp` is in seconds. Without it, frames count as evenly spaced."""
        frame = Frame.of(frame)
        return self._track.follow(frame, _check_stamp(stamp), self.settings) if self._track else Result()

    def clear(self) -> None:
        """Back to IDLE."""
        self._track = None


def _check_stamp(stamp: float | None) -> float | None:
    if stamp is not None and not math.isfinite(stamp):
        raise ValueError(f"the stamp {stamp} is not finite")
    return stamp
