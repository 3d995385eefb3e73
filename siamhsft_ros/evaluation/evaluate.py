"""Runs trackers over sequences."""

from dataclasses import dataclass

from tqdm import tqdm

from siamhsft_ros.datasets.sequences import Sequence
from siamhsft_ros.evaluation.metrics import Run
from siamhsft_ros.evaluation.protocols import Contender, cutaway, one_pass


@dataclass(frozen=True)
class Score:
    run: Run
    measures: dict[str, float]


Scores = dict[str, dict[str, Score]]  # by tracker, then by sequence


def evaluate(trackers: dict[str, Contender], sequences: list[Sequence]) -> Scores:
    scores: Scores = {name: {} for name in trackers}
    total = len(trackers) * sum(len(sequence.truth) for sequence in sequences)
    with tqdm(total=total, unit="frame", disable=None, leave=False) as progress:
        for index, sequence in enumerate(sequences):
            # Half the list away, since neighbours are often cuts of one video.
            elsewhere = sequences[index - len(sequences) // 2]
            for name, tracker in trackers.items():
                progress.set_description(f"{name} on {sequence.name}")
                try:
                    run = one_pass(tracker, sequence.frames(), sequence.truth, sequence.fps)
                except ValueError as error:
                    raise ValueError(f"{sequence.name}: {error}") from None
                measures = run.measures()
                if elsewhere is not sequence:
                    measures |= cutaway(tracker, sequence.frames(), sequence.truth, sequence.fps, elsewhere.frames())
                scores[name][sequence.name] = Score(run, measures)
                progress.update(len(sequence.truth))
    return scores
