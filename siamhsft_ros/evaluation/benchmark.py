"""Times whole updates of our engines and the peers, taking turns on every frame."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from siamhsft_ros.engines.selection import choose_device
from siamhsft_ros.evaluation.peers import load_peers
from siamhsft_ros.evaluation.protocols import Contender
from siamhsft_ros.evaluation.sequences import find_sequences
from siamhsft_ros.simulation import AerialScene
from siamhsft_ros.tables import format_table
from siamhsft_ros.tracking.geometry import Array, Box
from siamhsft_ros.tracking.tracker import Tracker

FRAMES = 150
HD, UHD = (1280, 720), (3840, 2160)
# Frame size, the target's side in pixels if it is to be changed, and whether it disappears.
CASES = {
    "720p": (HD, None, False),
    "4K": (UHD, None, False),
    "8 px target": (HD, 8, False),
    "half-frame target": (HD, 480, False),
    "searching": (HD, None, True),
}


def _footage(clip: Path | None) -> Iterator[tuple[Array, Box]]:
    if clip:
        sequence = find_sequences(clip)[0]
        return zip(islice(sequence.frames(), FRAMES), map(tuple, sequence.truth), strict=False)
    scene = AerialScene(HD)
    return (scene.render(frame / 30, scene.target_position(frame / 40)) for frame in range(FRAMES))


def _staged(clip: Path | None, size: tuple[int, int], side: int | None, vanishes: bool) -> Iterator[tuple[Array, Box]]:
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


def _engines(device: str) -> list[str]:
    if choose_device(device) != "cpu":
        return ["cuda_graph", "eager"]
    return [*(["openvino"] if find_spec("openvino") else []), "onnxruntime", "eager"]


def run_benchmark(model: str, device: str, threads: int, peers: Path | None, clip: Path | None) -> str:
    trackers = [Tracker(model, device, threads, engine) for engine in _engines(device)]
    contenders: dict[str, Contender] = {tracker.engine.description: tracker for tracker in trackers}
    rivals = load_peers(peers) if peers else {}
    contenders |= rivals
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for case, staging in tqdm(CASES.items(), "timing", unit="case", disable=None, leave=False):
        for index, (frame, box) in enumerate(_staged(clip, *staging)):
            # Whoever goes first finds the frame outside the processor's cache.
            for name in rng.permutation(list(contenders)).tolist():
                started = time.perf_counter()
                if index:
                    contenders[name].update(frame)
                else:
                    contenders[name].init(frame, box)
                times[name, case if index else "init"].append(1000 * (time.perf_counter() - started))

    heading = ["ms, median / p99", *CASES, "init"]
    rows = [
        [name, *("{:.2f} / {:.2f}".format(*np.percentile(times[name, case], [50, 99])) for case in heading[1:])]
        for name in contenders
    ]
    if rivals:
        fastest = min(np.median(times[name, "720p"]) for name in rivals)
        heading.append("Speed against the faster peer")
        rows = [[*row, f"{fastest / np.median(times[row[0], '720p']):.2f}x"] for row in rows]
    return format_table(heading, rows)
