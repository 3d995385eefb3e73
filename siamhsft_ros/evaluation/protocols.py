"""Playing frames to trackers: from any pick, in one pass, and with a cutaway."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, Protocol

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.evaluation.conditions import AFTER, AWAY, BEFORE
from siamhsft_ros.evaluation.metrics import Run

GRACE = 3  # frames at the start of a cutaway, which do not count


class Contender(Protocol):
    def init(self, frame: Array, box: Box, stamp: float) -> Result: ...

    def update(self, frame: Array, stamp: float) -> Result: ...


def play(trackers: list[Any], frames: Iterable[Array], truth: Array, pick: tuple[float, ...], fps: float) -> list[Run]:
    """Shows each frame to every contender in turn. `pick` is a box, or a point for those that have `init_at`."""
    results: list[list[Result]] = [[] for _ in trackers]
    for number, frame in enumerate(frames):
        for tracker, own in zip(trackers, results, strict=True):
            if number:
                own.append(tracker.update(frame, number / fps))
            else:
                own.append((tracker.init if len(pick) == 4 else tracker.init_at)(frame, pick, 0.0))
    return [Run.of(own, truth) for own in results]


def one_pass(tracker: Contender, frames: Iterable[Array], truth: Array, fps: float) -> Run:
    """Starts on the first visible box, which counts as a result, as the benchmarks' toolkits count it."""
    visible = np.flatnonzero(np.isfinite(truth).all(1))
    if not len(visible):
        raise ValueError("the target is visible in no frame")
    start = int(visible[0])
    remaining, given = islice(frames, start, None), tuple(truth[start])
    tracker.init(next(remaining), given, 0.0)
    later = [tracker.update(frame, number / fps) for number, frame in enumerate(remaining, 1)]
    return Run.of([*[Result()] * start, Result(given, 1.0, State.TRACKING), *later], truth)


def cutaway(
    tracker: Contender, frames: Iterable[Array], truth: Array, fps: float, elsewhere: Iterable[Array]
) -> dict[str, float]:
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
    shown = chain(own[:BEFORE], away, (np.roll(frame, shift, 1) for frame in own[back:]))
    run = one_pass(tracker, shown, truth, fps)
    return {"quiet": float(not run.tracking[BEFORE + GRACE : back].any()), "found": run.found_from(back)}
