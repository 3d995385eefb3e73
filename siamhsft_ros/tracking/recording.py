"""Follows a target through a recording or a stream, and writes what was found."""

import csv
import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from siamhsft_ros.core.files import writing_lines
from siamhsft_ros.media.footage import writing_video
from siamhsft_ros.media.overlay import draw_result
from siamhsft_ros.media.shots import Shot
from siamhsft_ros.tracking.tracker import Tracker

COLUMNS = ["frame", "x", "y", "width", "height", "score", "state", "time"]

logger = logging.getLogger(__name__)


def is_our_table(path: Path) -> bool:
    heading = ",".join(COLUMNS[:-1]).encode()
    with path.open("rb") as file:
        return file.readline(100).strip() in (heading, heading + b",time")


def track_shots(
    tracker: Tracker, shots: Iterable[Shot], pick: Sequence[float], boxes: Path, video: Path | None, fps: float
) -> None:
    with ExitStack() as stack:
        table = csv.writer(stack.enter_context(writing_lines(boxes)))
        table.writerow(COLUMNS)
        write_frame = stack.enter_context(writing_video(video, fps)) if video else None
        for index, (number, time, frame) in enumerate(shots):
            result = tracker.update(frame, time) if index else tracker.start(frame, pick, time)
            if result.warning:
                logger.warning("A poor pick: %s", result.warning)
            box = (f"{value:.2f}" for value in result.box)
            table.writerow([number, *box, f"{result.score:.3f}", result.state.name, f"{time:.6f}"])
            if write_frame:
                write_frame(draw_result(frame, result))
