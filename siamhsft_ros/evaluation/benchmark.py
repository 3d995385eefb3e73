"""Times whole updates of our engines and the peers, taking turns on the same frames."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.core.tables import format_table
from siamhsft_ros.datasets.sequences import Sequence, find_sequences
from siamhsft_ros.engines.selection import choose_device, engines_for
from siamhsft_ros.evaluation.peers import load_peers
from siamhsft_ros.evaluation.protocols import Contender
from siamhsft_ros.simulation.scene import AerialScene
from siamhsft_ros.tracking.tracker import Tracker

FRAMES = 150
HD, UHD = (1280, 720), (3840, 2160)


class Case(NamedTuple):
    size: tuple[int, int] = HD
    side: int | None = None  # zooms the picture until the target is this large
    vanishes: bool = False
    turn: int = 1  # frames that each contender takes before the next one does


# By its next turn, a network has left the processor's caches, as it has by a camera's next frame.
CASES = {
    "720p": Case(),
    "720p, warm": Case(turn=25),
    "4K": Case(UHD),
    "8 px target": Case(side=8),
    "half-frame target": Case(side=480),
    "searching": Case(vanishes=True),
}
ON_EVERY_CLIP = {"720p"}
PACED = "share of a core at 30 Hz"
PACED_FRAMES = 60


def _footage(clip: Sequence | None) -> Iterator[tuple[Array, Box]]:
    if clip:
        return zip(islice(clip.frames(), FRAMES), map(tuple, clip.truth), strict=False)
    scene = AerialScene(HD)
    return (scene.render(frame / 30, scene.target_position(frame / 40)) for frame in range(FRAMES))


def _staged(clip: Sequence | None, case: Case) -> Iterator[tuple[Array, Box]]:
    size, side, vanishes, _ = case
    for index, (frame, box) in enumerate(_footage(clip)):
        if not math.isfinite(sum(box)):
            continue
        x, y, width, height = box
        zoom = side / math.sqrt(width * height) if side else size[0] / frame.shape[1]
        shift = np.divide(size, 2) - zoom * np.array([x + width / 2, y + height / 2]) if side else np.zeros(2)
        if vanishes and index:
            frame = frame.copy()
            cv2.rectangle(
                frame, [round(v) for v in (x - width, y - height, 3 * width, 3 * height)], cv2.mean(frame), -1
            )
        matrix = np.column_stack([zoom * np.eye(2), shift])
        staged = cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        yield staged, (zoom * x + shift[0], zoom * y + shift[1], zoom * width, zoom * height)


def _time_updates(contenders: dict[str, Contender], clips: list[Sequence | None]) -> dict[tuple[str, str], list[float]]:
    """Milliseconds, by contender and case. Hard frames cost more, so the plain case runs on every clip."""
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    rng = np.random.default_rng(0)
    runs = [(label, clip) for label in CASES for clip in (clips if label in ON_EVERY_CLIP else clips[:1])]
    for label, clip in tqdm(runs, "timing", unit="run", disable=None, leave=False):
        case, fps = CASES[label], clip.fps if clip else ASSUMED_FPS
        frames = enumerate(_staged(clip, case))
        while turn := list(islice(frames, case.turn)):
            for name, (index, (frame, box)) in product(rng.permutation(list(contenders)).tolist(), turn):
                started = time.perf_counter()
                if index:
                    contenders[name].update(frame, index / fps)
                else:
                    contenders[name].init(frame, box, 0.0)
                times[name, label if index else "init"].append(1000 * (time.perf_counter() - started))
    return times


def _share_of_a_core(contender: Contender, frames: list[tuple[Array, Box]]) -> float:
    """Of the whole process at a camera's pace, so that threads which spin between frames count."""
    contender.init(*frames[0], 0.0)
    time.sleep(0.2)  # other contenders' threads may still be spinning
    started, spent = time.perf_counter(), time.process_time()
    for index, (frame, _) in enumerate(frames[1:], 1):
        contender.update(frame, index / ASSUMED_FPS)
        time.sleep(max(started + index / ASSUMED_FPS - time.perf_counter(), 0))
    return (time.process_time() - spent) / (time.perf_counter() - started)


def run_benchmark(model: str, device: str, threads: int, peers: Path | None, clip: Path | None) -> str:
    trackers = [Tracker(model, device, threads, engine) for engine in engines_for(choose_device(device))]
    contenders: dict[str, Contender] = {tracker.engine.description: tracker for tracker in trackers}
    rivals = load_peers(peers) if peers else {}
    contenders |= rivals
    clips: list[Sequence | None] = [*find_sequences(clip)] if clip else [None]
    times = _time_updates(contenders, clips)

    def summary(values: list[float]) -> str:
        return f"{np.median(values):.2f} / {np.mean(values):.2f} / {np.percentile(values, 99):.2f}"

    def lead(label: str, statistic: Callable[[list[float]], float]) -> str:
        ours = statistic(times[trackers[0].engine.description, label])
        return f"{min(statistic(times[name, label]) for name in rivals) / ours:.2f}x"

    rows = [[label, *(summary(times[name, label]) for name in contenders)] for label in (*CASES, "init")]
    frames = list(islice(_staged(clips[0], Case()), PACED_FRAMES))
    rows.append([PACED, *(f"{_share_of_a_core(contender, frames):.0%}" for contender in contenders.values())])
    heading = ["ms, median / mean / p99", *contenders]
    if rivals:
        heading.append("First against faster peer, median / mean")
        for row in rows:
            row.append("" if row[0] == PACED else f"{lead(row[0], median)} / {lead(row[0], fmean)}")
    return format_table(heading, rows)
