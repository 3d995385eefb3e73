"""Accuracy over five ways of playing each clip, since rounding alone can decide how one pass ends."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
from tqdm import tqdm

from siamhsft_ros import Tracker
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.specs import DEFAULT_MODEL
from siamhsft_ros.core.tables import format_table
from siamhsft_ros.datasets.sequences import find_sequences
from siamhsft_ros.evaluation.peers import load_peers
from siamhsft_ros.evaluation.protocols import Contender, one_pass

MEASURES = ("success", "precision", "wrong_lock", "held")


class Start(NamedTuple):
    backwards: bool = False
    mirrored: bool = False
    skipped: float = 0.0  # the share of the clip


STARTS = {
    "forwards": Start(),
    "backwards": Start(backwards=True),
    "mirrored": Start(mirrored=True),
    "from a third in": Start(skipped=1 / 3),
    "all three at once": Start(backwards=True, mirrored=True, skipped=1 / 3),
}


def played(frames: list[Array], truth: Array, start: Start) -> tuple[Iterator[Array], Array]:
    order = list(range(len(frames)))[:: -1 if start.backwards else 1][int(start.skipped * len(frames)) :]
    truth = truth[order]
    if start.mirrored:
        truth[:, 0] = frames[0].shape[1] - truth[:, 0] - truth[:, 2] + 2  # the benchmarks count from 1
    return (cv2.flip(frames[index], 1) if start.mirrored else frames[index] for index in order), truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="each is held in memory in turn")
    parser.add_argument("--model", nargs="*", default=[DEFAULT_MODEL])
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--peers", type=Path)
    arguments = parser.parse_args()
    trackers: dict[str, Contender] = {model: Tracker(model, engine=arguments.engine) for model in arguments.model}
    trackers |= load_peers(arguments.peers) if arguments.peers else {}
    runs = defaultdict(list)
    for sequence in tqdm(find_sequences(arguments.clips), unit="clip"):
        frames = list(sequence.frames())
        for label, start in STARTS.items():
            for name, tracker in trackers.items():
                measures = one_pass(tracker, *played(frames, sequence.truth, start), sequence.fps).measures()
                runs[name, label].append(measures)
                runs[name, "mean"].append(measures)
    rows = [
        [name, label, *(f"{fmean(run[key] for run in runs[name, label]):.3f}" for key in MEASURES)]
        for name in trackers
        for label in (*STARTS, "mean")
    ]
    print(format_table(["Tracker", "Start", *(key.replace("_", " ").capitalize() for key in MEASURES)], rows))


if __name__ == "__main__":
    main()
