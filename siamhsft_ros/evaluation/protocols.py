"""The two ways in which a tracker is tried: one pass, and a cutaway."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Protocol

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.evaluation.metrics import Run

BEFORE, AWAY, GRACE, AFTER = 20, 20, 3, 30  # the cutaway's parts, in frames


class Contender(Protocol):
    def init(self, frame: Array, box: Box) -> object: ...

    def update(self, frame: Array) -> Result: ...


def one_pass(tracker: Contender, frames: Iterable[Array], truth: Array) -> Run:
    """Starts on the first visible box, which counts as a result, as the benchmarks' toolkits count it."""
    visible = np.flatnonzero(np.isfinite(truth).all(1))
    if not len(visible):
        raise ValueError("the target is visible in no frame")
    start = int(visible[0])
    remaining = islice(frames, start, None)
    tracker.init(next(remaining), tuple(truth[start]))
    results = [Result()] * start + [Result(tuple(truth[start]), 1.0, State.TRACKING), *map(tracker.update, remaining)]
    if len(results) != len(truth):
        raise ValueError(f"there are {len(results)} frames but {len(truth)} ground-truth boxes")
    boxes = np.array([result.box for result in results], dtype=np.float64)
    return Run(boxes, np.array([result.state is State.TRACKING for result in results]), truth)


def cutaway(tracker: Contender, frames: Iterable[Array], truth: Array, elsewhere: Iterable[Array]) -> dict[str, float]:
    """Tracks, shows another clip, then resumes with the picture moved by a quarter of its width.

    The clip runs on while it is hidden. A clip too short for this, or whose target is not visible
    before and after, gives no measures.
    """
    back, end = BEFORE + AWAY, BEFORE + AWAY + AFTER
    truth, own, other = truth[:end].copy(), list(islice(frames, end)), list(islice(elsewhere, AWAY))
    if len(own) < back + 1 or len(other) < AWAY or np.isnan(truth[0]).any() or np.isnan(truth[back:]).all():
        return {}
    height, width = own[0].shape[:2]
    # Towards the side with more room, so that the target stays in the picture.
    shift = width // 4 if np.nanmean(truth[back:, 0] + truth[back:, 2] / 2) < width / 2 else -(width // 4)
    truth[BEFORE:back] = np.nan
    truth[back:, 0] += shift
    away = (cv2.resize(frame, (width, height)) for frame in other)
    run = one_pass(tracker, chain(own[:BEFORE], away, (np.roll(frame, shift, 1) for frame in own[back:])), truth)
    return {
        "quiet": float(not run.tracking[BEFORE + GRACE : back].any()),
        "found": float((run.tracking & (run.overlaps > 0.3))[back:].any()),
    }
