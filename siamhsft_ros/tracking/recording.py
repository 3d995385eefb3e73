"""Follows a target through a file, and writes what was found."""

import csv
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from siamhsft_ros.core.files import replacing
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.media.footage import Footage, writing_video
from siamhsft_ros.media.overlay import draw_result
from siamhsft_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)


def track_footage(tracker: Tracker, footage: Footage, pick: Sequence[float], boxes: Path, video: Path | None) -> None:
    fps = footage.fps or ASSUMED_FPS
    with ExitStack() as stack:
        table = csv.writer(stack.enter_context(stack.enter_context(replacing(boxes)).open("w", newline="")))
        table.writerow(["frame", "x", "y", "width", "height", "score", "state"])
        write_frame = stack.enter_context(writing_video(video, fps)) if video else None
        for index, frame in enumerate(tqdm(footage.frames(), total=footage.length, unit="frame", disable=None)):
            result = tracker.update(frame, index / fps) if index else tracker.start(frame, pick, 0.0)
            if result.warning:
                logger.warning("A poor pick: %s", result.warning)
            table.writerow([index, *(f"{value:.2f}" for value in result.box), f"{result.score:.3f}", result.state.name])
            if write_frame:
                write_frame(draw_result(frame, result))
