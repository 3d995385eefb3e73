"""Field conditions: ways to spoil an excerpt of a labelled clip. docs/evaluation.md defines them."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from siamhsft_ros.core.boxes import Array, Box, Centred, side_of, to_centred, to_top_left
from siamhsft_ros.evaluation.metrics import Run
from siamhsft_ros.media.jpeg import from_jpeg, to_jpeg

EXCERPT_FRAMES = 120
BEFORE, AWAY, AFTER = 20, 20, 30  # frames: before the target is hidden, while it is, and in which to find it
GAINS = (0.6, 1.5)
ZOOM, ZOOM_FRAMES, ZOOM_OUT_AT = 3.0, 10, 70
JOLT, ROLL_DEGREES = 0.1, 15.0  # at most: of the width between two frames, and from upright
RETICLE_RADIUS = 22  # pixels
TEXT_ROWS = ("ALT {:.1f} m  AGL", "LRF {:.2f} m  EO", "N 47.{:.3f} HDG", "SPD {:.1f} km/h")
TEXT_COLOURS = ((255, 255, 255), (255, 255, 255), (0, 255, 0), (0, 255, 255))
TEXT_HEIGHTS = (0.018, 0.036)  # of the frame's
TEXT_FONT, TEXT_JPEG_QUALITY = cv2.FONT_HERSHEY_SIMPLEX, 85
INPAINTED_SIDE = 48  # pixels; larger patches are filled at this size, since inpainting is slow


def _success(run: Run) -> float:
    return run.measures()["success"]


@dataclass(frozen=True)
class Trial:
    frames: Iterable[Array]
    truth: Array  # (frames, 4) of x, y, w, h
    pick: Box | tuple[float, float]  # what the operator gives in the first frame: a box or a point
    measure: Callable[[Run], float] = _success


Condition = Callable[[list[Array], Array, Generator], Trial]


def clean(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    return Trial(frames, truth, tuple(truth[0]))


def inpainted(frame: Array, box: Array) -> Array:
    """A copy without what lies in a box of x, y, w, h, or just around it."""
    if not np.isfinite(box).all():
        return frame
    margin = 0.1 * box[2:] + 2
    low, high = np.floor(box[:2] - margin).astype(int), np.ceil(box[:2] + box[2:] + margin).astype(int)
    rim = math.ceil(side_of(box) / 8) + 3
    left, top = np.maximum(low - rim, 0)
    frame = frame.copy()
    patch = frame[top : max(high[1] + rim, 0), left : max(high[0] + rim, 0)]
    if not patch.size:
        return frame
    mask = np.zeros(patch.shape[:2], np.uint8)
    cv2.rectangle(mask, (low - [left, top]).tolist(), (high - [left, top]).tolist(), (255,), cv2.FILLED)
    scale = min(INPAINTED_SIDE / side_of(np.array(mask.shape)), 1)
    small_size = np.ceil(scale * np.array(mask.shape[::-1])).astype(int).tolist()
    small, small_mask = (cv2.resize(image, small_size, interpolation=cv2.INTER_AREA) for image in (patch, mask))
    filled = cv2.resize(cv2.inpaint(small, small_mask, 3, cv2.INPAINT_TELEA), mask.shape[::-1])
    cv2.copyTo(filled, mask, patch)
    return frame


def _covered(frames: list[Array], truth: Array, until: int) -> Trial:
    hidden = truth.copy()
    hidden[BEFORE:until] = np.nan
    shown = (inpainted(frame, truth[n]) if BEFORE <= n < until else frame for n, frame in enumerate(frames))
    return Trial(shown, hidden, tuple(truth[0]))


def gone(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    return replace(_covered(frames, truth, len(frames)), measure=lambda run: float(run.tracking[BEFORE:].mean()))


def hidden(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    back, end = BEFORE + AWAY, BEFORE + AWAY + AFTER
    return replace(_covered(frames[:end], truth[:end], back), measure=partial(Run.found_from, frame=back))


def exposure(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    trial, gain = hidden(frames, truth, rng), rng.choice(GAINS)
    shown = (cv2.convertScaleAbs(f, alpha=gain) if n >= BEFORE + AWAY // 2 else f for n, f in enumerate(trial.frames))
    return replace(trial, frames=shown)


def sloppy(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    size = truth[0, 2:] * rng.uniform(1.2, 1.8, 2)
    corner = truth[0, :2] - rng.uniform(0.1, 0.9, 2) * (size - truth[0, 2:])
    return Trial(frames, truth, (corner[0], corner[1], size[0], size[1]))


def click(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    point = truth[0, :2] + rng.uniform(0.35, 0.65, 2) * truth[0, 2:]
    x, y = np.clip(point, 0, np.subtract(frames[0].shape[1::-1], 1))
    return Trial(frames, truth, (x, y))


def _centres(truth: Array) -> Array:
    """The target's, bridged where it is not visible."""
    centres, frames = to_centred(truth)[:, :2], np.arange(len(truth))
    seen = np.isfinite(centres[:, 0])
    return np.column_stack([np.interp(frames, frames[seen], axis[seen]) for axis in centres.T])


def _warped(frames: list[Array], truth: Array, matrices: list[Array]) -> Trial:
    """Each frame under its own similarity transform (2, 3). Boxes move and scale, but stay upright."""
    size, boxes = frames[0].shape[1::-1], Centred(to_centred(truth))
    for box, matrix in zip(boxes, matrices, strict=True):
        box[:2], box[2:] = matrix @ [*box[:2], 1], box[2:] * math.hypot(*matrix[0, :2])
    moved = to_top_left(boxes)
    moved[1:][((boxes[1:, :2] < 0) | (boxes[1:, :2] > size)).any(1)] = np.nan
    pairs = zip(frames, matrices, strict=True)
    shown = (cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE) for frame, matrix in pairs)
    return Trial(shown, moved, tuple(moved[0]))


def zoom(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    turns = [BEFORE, BEFORE + ZOOM_FRAMES, ZOOM_OUT_AT, ZOOM_OUT_AT + ZOOM_FRAMES]
    scales = ZOOM ** np.interp(np.arange(len(frames)), turns, [0, 1, 1, 0])
    about = zip(_centres(truth).tolist(), scales, strict=True)
    return _warped(frames, truth, [cv2.getRotationMatrix2D(centre, 0, scale) for centre, scale in about])


def shake(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    height, width = frames[0].shape[:2]
    matrices: list[Array] = [np.eye(2, 3)]
    for number in range(1, len(frames)):
        roll = ROLL_DEGREES * (0.8 * math.sin(number / 4) + 0.2 * rng.uniform(-1, 1))
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), roll, 1)
        matrix[:, 2] += JOLT * width * rng.uniform(-0.5, 0.5, 2)
        matrices.append(matrix)
    return _warped(frames, truth, matrices)


def _held_then_walking(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    """The target is in the picture's middle, as a gimbal holds it, and then walks off."""
    middle, angle = np.array(frames[0].shape[1::-1]) // 2, rng.uniform(0, 2 * math.pi)
    walk = min(3 * side_of(truth[0]), 0.6 * middle.min()) * np.array([math.cos(angle), math.sin(angle)])
    progress = np.interp(np.arange(len(frames)), [BEFORE, 3 * BEFORE], [0, 1])
    shifts = middle + progress[:, None] * walk - _centres(truth)
    return _warped(frames, truth, [np.column_stack([np.eye(2), shift]) for shift in shifts])


def reticle(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    trial, middle = _held_then_walking(frames, truth, rng), (frames[0].shape[1] // 2, len(frames[0]) // 2)
    marked = (cv2.drawMarker(f, middle, (255, 255, 255), cv2.MARKER_CROSS, 2 * RETICLE_RADIUS, 2) for f in trial.frames)
    return replace(trial, frames=marked)


def telemetry(frames: list[Array], truth: Array, rng: Generator) -> Trial:
    trial, (height, width) = _held_then_walking(frames, truth, rng), frames[0].shape[:2]
    colour, size = TEXT_COLOURS[rng.integers(len(TEXT_COLOURS))], rng.uniform(*TEXT_HEIGHTS) * height
    left, top = np.array([width, height]) / 2 - size * rng.uniform([4, 2], [9, 4])
    scale, readings = cv2.getFontScaleFromHeight(TEXT_FONT, round(size)), rng.uniform(10, 900, len(TEXT_ROWS))

    def marked() -> Iterator[Array]:
        for number, frame in enumerate(trial.frames):
            for row, (text, reading) in enumerate(zip(TEXT_ROWS, readings + 0.03 * number, strict=True)):
                corner = round(left), round(top + (1 + 1.6 * row) * size)
                cv2.putText(frame, text.format(reading), corner, TEXT_FONT, scale, colour, 2)
            yield from_jpeg(to_jpeg(frame, TEXT_JPEG_QUALITY))

    return replace(trial, frames=marked())


CONDITIONS: dict[str, Condition] = {
    condition.__name__: condition
    for condition in (clean, gone, hidden, exposure, sloppy, click, zoom, shake, reticle, telemetry)
}
