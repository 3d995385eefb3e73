"""The moments at which the first tracker left its target, with all trackers side by side."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.datasets.sequences import Sequence
from siamhsft_ros.evaluation.evaluate import Scores
from siamhsft_ros.evaluation.metrics import ON_TARGET, Run
from siamhsft_ros.media.footage import writing_video
from siamhsft_ros.media.overlay import draw_result

PANEL = (640, 360)
MARGIN = 8  # frames shown before and after
MOST_PER_CLIP = 3


def _failure_frames(run: Run) -> set[int]:
    failing = run.wrongly_locked | (run.visible & (run.overlaps < ON_TARGET))
    onsets = np.flatnonzero(failing[1:] & ~failing[:-1])[:MOST_PER_CLIP] + 1
    return {index for onset in onsets for index in range(onset - MARGIN, onset + MARGIN + 1)}


def _panel(frame: Array, run: Run, index: int, caption: str) -> Array:
    scale = np.tile(np.divide(PANEL, frame.shape[1::-1]), 2)
    panel = cv2.resize(frame, PANEL, interpolation=cv2.INTER_AREA)
    if run.visible[index]:
        cv2.rectangle(panel, np.rint(run.truth[index] * scale).astype(int).tolist(), (255, 255, 255))
    state = State.TRACKING if run.tracking[index] else State.COASTING
    result = Result(tuple(run.boxes[index] * scale), run.overlaps[index], state)
    return draw_result(panel, result, caption, measure="IoU")


def write_failure_video(scores: Scores, sequences: list[Sequence], path: Path) -> None:
    """The truth is white, and the number shown is the overlap with it."""
    first = next(iter(scores.values()))
    failures = [(sequence, shown) for sequence in sequences if (shown := _failure_frames(first[sequence.name].run))]
    if not failures:
        path.unlink(missing_ok=True)  # an earlier run's would mislead
        return
    with writing_video(path, fps=5) as write:
        for sequence, shown in tqdm(failures, "failures", unit="clip", disable=None, leave=False):
            runs = {tracker: clips[sequence.name].run for tracker, clips in scores.items()}
            for index, frame in zip(range(max(shown) + 1), sequence.frames(), strict=False):
                if index in shown:
                    where = f"{sequence.name} #{index}"
                    write(np.hstack([_panel(frame, run, index, f"{name} {where}") for name, run in runs.items()]))
