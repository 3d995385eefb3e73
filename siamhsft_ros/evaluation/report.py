"""Tables, plots and result files of an evaluation."""

import json
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import numpy as np

from siamhsft_ros.core.files import replacing
from siamhsft_ros.core.tables import format_table
from siamhsft_ros.datasets.ground_truth import write_boxes
from siamhsft_ros.datasets.sequences import Sequence
from siamhsft_ros.evaluation.evaluate import Scores
from siamhsft_ros.evaluation.failure_video import write_failure_video
from siamhsft_ros.evaluation.field import FieldScores
from siamhsft_ros.evaluation.metrics import IOU_THRESHOLDS, PIXEL_THRESHOLDS, Run

MEASURES = ("success", "precision", "wrong_lock", "held", "quiet", "found")


def _means(scores: Scores, tracker: str, names: Iterable[str]) -> dict[str, float]:
    rows = [scores[tracker][name].measures for name in names]
    return {key: fmean(values) for key in MEASURES if (values := [row[key] for row in rows if key in row])}


def _table(scores: Scores, title: str, groups: dict[str, list[str]]) -> str:
    rows = []
    for group, names in groups.items():
        for tracker in scores:
            means = _means(scores, tracker, names)
            rows.append([group, tracker, *(f"{means[key]:.3f}" if key in means else "-" for key in MEASURES)])
    return format_table([title, "Tracker", *(key.replace("_", " ").capitalize() for key in MEASURES)], rows)


def format_tables(scores: Scores, sequences: list[Sequence]) -> str:
    tables = [_table(scores, "Clip", {sequence.name: [sequence.name] for sequence in sequences})]
    if attributes := sorted({attribute for sequence in sequences for attribute in sequence.attributes}):
        groups = {tag: [sequence.name for sequence in sequences if tag in sequence.attributes] for tag in attributes}
        tables.append(_table(scores, "Attribute", groups))
    tables.append(_table(scores, "Mean over", {f"{len(sequences)} clip(s)": [sequence.name for sequence in sequences]}))
    return "\n\n".join(tables)


def format_field_tables(scores: FieldScores) -> str:
    """For each clip, and then the mean over clips. A dash marks what a tracker cannot do."""
    conditions = list(next(iter(scores.values())))
    clips = list(dict.fromkeys(clip for own in scores.values() for values in own.values() for clip in values))

    def table(title: str, groups: dict[str, list[str]]) -> str:
        rows = [
            [group, tracker, *(f"{fmean(map(own[c].__getitem__, names)):.3f}" if own[c] else "-" for c in conditions)]
            for group, names in groups.items()
            for tracker, own in scores.items()
        ]
        return format_table([title, "Tracker", *map(str.capitalize, conditions)], rows)

    each, mean = {clip: [clip] for clip in clips}, {f"{len(clips)} clip(s)": clips}
    return f"{table('Clip', each)}\n\n{table('Mean over', mean)}"


def write_field_report(scores: FieldScores, folder: Path) -> None:
    _write_text(folder / "conditions.json", json.dumps(scores, indent=1))
    _write_text(folder / "conditions.md", format_field_tables(scores))


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", "utf-8")


def _write_plots(scores: Scores, folder: Path) -> None:
    from matplotlib.figure import Figure

    for measure, curve, thresholds, label in (
        ("success", Run.success_curve, IOU_THRESHOLDS, "Overlap threshold"),
        ("precision", Run.precision_curve, PIXEL_THRESHOLDS, "Location error threshold (pixels)"),
    ):
        figure = Figure(figsize=(6, 4.5), dpi=150, layout="tight")
        axes = figure.subplots()
        for tracker, clips in scores.items():
            legend = f"[{_means(scores, tracker, clips)[measure]:.3f}] {tracker}".replace("$", r"\$")
            axes.plot(thresholds, np.mean([curve(score.run) for score in clips.values()], 0), label=legend)
        axes.set(title=f"{measure.capitalize()}, one pass", xlabel=label, ylabel="Share of frames", ylim=(0, 1))
        axes.grid(alpha=0.3)
        axes.legend()
        with replacing(folder / f"{measure}.png") as scratch:
            figure.savefig(scratch, format="png")


def write_report(scores: Scores, sequences: list[Sequence], folder: Path) -> None:
    for tracker, clips in scores.items():
        for name, score in clips.items():
            write_boxes(folder / tracker / f"{name}.txt", score.run.boxes)
    summary = {
        tracker: {"mean": _means(scores, tracker, clips), "clips": {name: s.measures for name, s in clips.items()}}
        for tracker, clips in scores.items()
    }
    _write_text(folder / "summary.json", json.dumps(summary, indent=1))
    _write_text(folder / "tables.md", format_tables(scores, sequences))
    _write_plots(scores, folder)
    write_failure_video(scores, sequences, folder / "failures.mp4")
