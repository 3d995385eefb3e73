"""Trains the default model with each block of the paper's table 1 off, and measures it. Run again to resume."""

import argparse
import json
from pathlib import Path

import numpy as np

from siamhsft_ros import Tracker
from siamhsft_ros.core.tables import format_table
from siamhsft_ros.datasets.sequences import Sequence, find_sequences
from siamhsft_ros.evaluation.evaluate import evaluate
from siamhsft_ros.training.config import VALIDATION_LOG, TrainingConfig, read_config
from siamhsft_ros.training.loop import train

SWITCHES = ("fusion", "sparse_attention", "modulation")
MEASURES = ("Success", "Precision", "Validation IoU")


def measure(config: TrainingConfig, clips: list[Sequence]) -> list[float]:
    scores = evaluate({"model": Tracker(train(config, "auto"))}, clips)["model"].values()
    validation = json.loads((config.output / VALIDATION_LOG).read_text().splitlines()[-1])
    return [*np.mean([[s.measures["success"], s.measures["precision"]] for s in scores], 0), validation["iou"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("clips", type=Path, help="to evaluate on")
    parser.add_argument("--output", type=Path, default=Path("runs/ablations"))
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--seeds", type=int, default=2, choices=range(2, 11))
    arguments = parser.parse_args()
    recipe, clips = read_config(arguments.recipe).model_dump(), find_sequences(arguments.clips)
    recipe |= {"steps": arguments.steps, "validation_steps": 64}

    results = {}
    for name in ("full", *SWITCHES):
        variant = recipe | {"architecture": recipe["architecture"] | {switch: switch != name for switch in SWITCHES}}
        runs = ({"seed": seed, "output": arguments.output / f"{name}_{seed}"} for seed in range(arguments.seeds))
        results[name] = np.array([measure(TrainingConfig.parse(variant | run), clips) for run in runs])

    rows = [
        [
            name if name == "full" else f"no {name}",
            *(f"{r.mean():.3f} ({r.min():.3f} to {r.max():.3f})" for r in runs.T),
        ]
        for name, runs in results.items()
    ]
    variance = np.mean([runs.var(0, ddof=1) for runs in results.values()], 0)
    rows.append(["standard error of a difference", *(f"{e:.3f}" for e in np.sqrt(2 * variance / arguments.seeds))])
    print(format_table(["Mean (range) over seeds", *MEASURES], rows))


if __name__ == "__main__":
    main()
