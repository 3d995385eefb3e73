"""The tracker that the node, the command line and the benchmarks all drive."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from siamhsft_ros.camera.context import Camera, FrameContext
from siamhsft_ros.core.boxes import Array, Centred, centre_of
from siamhsft_ros.core.frame import Frame, check_box, check_point
from siamhsft_ros.core.layouts import PickLayout
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.core.specs import DEFAULT_MODEL
from siamhsft_ros.tracking.model import Model
from siamhsft_ros.tracking.picking import Picker, first_view, warning_for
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
        self.settings = settings or Settings()
        self._model = Model(model, device, engine, threads)
        if isinstance(self._model.layout, PickLayout):
            raise ValueError(f"model '{model}' only turns picks into boxes, and cannot track")
        self._picker = Picker(engine, threads)
        self.engine = self._model.engine
        self._running: tuple[Camera, Track] | None = None
        self.context: FrameContext | None = None  # of the track's last frame: its time, and the camera's motion
        logger.info("Running %s with %s", model, self.engine.description)

    def init(self, frame: Array | Frame, box: Iterable[float], stamp: float | None = None) -> Result:
        """Starts on the object in the box x, y, width, height. A ValueError leaves the present track running."""
        frame = Frame.of(frame)
        centred = check_box(box, frame.size)
        camera = Camera(frame, _check_stamp(stamp), centre_of(centred))
        return self._start(camera, self._picker.close(camera.first_context, centred))

    def init_at(self, frame: Array | Frame, point: Iterable[float], stamp: float | None = None) -> Result:
        """Starts on the object at the pixel x, y. A ValueError leaves the present track running."""
        frame = Frame.of(frame)
        checked = check_point(point, frame.size)
        camera = Camera(frame, _check_stamp(stamp), checked)
        return self._start(camera, self._picker.object_at(camera.first_context, checked))

    def _start(self, camera: Camera, box: Centred) -> Result:
        first = first_view(self._model, camera.first_context, box)
        track = Track(self._model, camera.first_context, first)
        self._running, self.context = (camera, track), camera.first_context
        return replace(track.result, warning=warning_for(first))

    def update(self, frame: Array | Frame, stamp: float | None = None) -> Result:
        """`stamp` is in seconds. Without it, frames count as evenly spaced."""
        frame = Frame.of(frame)
        if not self._running:
            return Result()
        camera, track = self._running
        seen_at = complex(*track.result.centre) if track.result.state is State.TRACKING else None
        self.context = camera.advance(frame, _check_stamp(stamp), seen_at)
        return track.follow(self.context, self.settings)

    def start(self, frame: Array | Frame, pick: Sequence[float], stamp: float | None = None) -> Result:
        """`init_at` for two numbers, and otherwise `init`."""
        return (self.init_at if len(pick) == 2 else self.init)(frame, pick, stamp)

    @property
    def predicted(self) -> complex | None:
        """The pixel x + yj at which the target should be, also while it is unseen; None if that is unknown."""
        return self._running[1].predicted if self._running else None

    def clear(self) -> None:
        """Back to IDLE."""
        self._running = self.context = None


def _check_stamp(stamp: float | None) -> float | None:
    if stamp is not None and not math.isfinite(stamp):
        raise ValueError(f"the stamp {stamp} is not finite")
    return stamp
