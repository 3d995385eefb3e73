"""Whether the score means what it says: for each range of scores, how often the box was on the target."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from tqdm import tqdm

from siamhsft_ros import Tracker
from siamhsft_ros.core.tables import format_table
from siamhsft_ros.datasets.sequences import find_sequences
from siamhsft_ros.evaluation.field import starts_of, trials_of
from siamhsft_ros.evaluation.metrics import ON_TARGET, Run

EDGES = (0, 0.1, 0.55, 0.9, 0.99, 1)
CONDITIONS = ("clean", "gone", "hidden")
START_EVERY_SECONDS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    sequences, tracker = find_sequences(parser.parse_args().clips), Tracker()
    scores, on_target = [], []
    for sequence, start in tqdm([(s, start) for s in sequences for start in starts_of(s, START_EVERY_SECONDS)]):
        for _, trial in trials_of(sequence, start, CONDITIONS):
            frames = iter(trial.frames)
            tracker.init(next(frames), trial.pick, 0.0)
            results = [tracker.update(frame, number / sequence.fps) for number, frame in enumerate(frames, 1)]
            scores += [result.score for result in results]
            on_target += list(Run.of(results, trial.truth[1:]).overlaps >= ON_TARGET)
    frames, hits = (np.histogram(scores, EDGES, weights=weights)[0] for weights in (None, np.array(on_target, float)))
    rows = [
        [f"{low} to {high}", str(count), f"{hit / max(count, 1):.3f}"]
        for (low, high), count, hit in zip(pairwise(EDGES), frames, hits, strict=True)
    ]
    print(format_table(["Score", "Frames", "On the target"], rows))


if __name__ == "__main__":
    main()
