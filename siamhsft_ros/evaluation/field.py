"""Runs trackers through the field conditions, from many starts in each clip."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import fmean

import numpy as np
from tqdm import tqdm

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.datasets.sequences import Sequence
from siamhsft_ros.evaluation.conditions import AFTER, AWAY, BEFORE, CONDITIONS, EXCERPT_FRAMES, Trial
from siamhsft_ros.evaluation.protocols import Contender, play

START_EVERY_SECONDS = 5.0

FieldScores = dict[str, dict[str, dict[str, float]]]  # by tracker, condition and sequence: the mean over starts


def starts_of(sequence: Sequence, every_seconds: float) -> list[int]:
    """Frames in which the target is visible, and from which it is again after the conditions have hidden it."""
    visible, back = np.isfinite(sequence.truth[:, 0]), BEFORE + AWAY
    regular = range(0, len(visible) - back - AFTER // 2, max(round(every_seconds * sequence.fps), 1))
    return [start for start in regular if visible[start] and visible[start + back :][:AFTER].any()]


def trials_of(sequence: Sequence, start: int, conditions: Iterable[str]) -> Iterator[tuple[str, Trial]]:
    truth = sequence.truth[start:][:EXCERPT_FRAMES]
    frames: list[Array] = list(islice(sequence.footage.frames(start), len(truth)))
    for name in conditions:
        rng = np.random.default_rng(zlib.crc32(f"{sequence.name} {start} {name}".encode()))
        yield name, CONDITIONS[name](frames, truth, rng)


def evaluate_in_the_field(
    trackers: dict[str, Contender], sequences: list[Sequence], conditions: list[str], every_seconds: float
) -> FieldScores:
    excerpts = [(sequence, start) for sequence in sequences for start in starts_of(sequence, every_seconds)]
    if not excerpts:
        raise ValueError(f"field conditions need a clip that shows its target for {BEFORE + AWAY + AFTER} frames")
    values: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for sequence, start in tqdm(excerpts, "field conditions", unit="start", disable=None, leave=False):
        for condition, trial in trials_of(sequence, start, conditions):
            able = {name: t for name, t in trackers.items() if len(trial.pick) == 4 or hasattr(t, "init_at")}
            try:
                runs = play(list(able.values()), trial.frames, trial.truth, trial.pick, sequence.fps)
            except ValueError as error:
                raise ValueError(f"{sequence.name}, {condition} from frame {start}: {error}") from None
            for name, run in zip(able, runs, strict=True):
                values[name, condition, sequence.name].append(trial.measure(run))
    scores: FieldScores = {name: {condition: {} for condition in conditions} for name in trackers}
    for (name, condition, clip), over_starts in values.items():
        scores[name][condition][clip] = fmean(over_starts)
    return scores
