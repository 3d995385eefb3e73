"""Divides a user's clips into those to learn from and those to judge by."""

import math
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
from tqdm import tqdm

from siamhsft_ros.core.boxes import Array, to_centred
from siamhsft_ros.datasets.clip import LabelledClip
from siamhsft_ros.datasets.sequences import Sequence

HELD_BACK_EVERY = 4
LEAST_FRAMES = 8  # with a visible target, for a clip to be judged by
MOST_PICTURES = 1500  # held in memory; longer footage is thinned out
JPEG_QUALITY = 92


def visible_frames(sequence: Sequence) -> Array:
    return np.flatnonzero(np.isfinite(sequence.truth).all(1))


def starting_at(sequence: Sequence, frame: int) -> Sequence:
    """A tracker starts on the first visible box, so hiding the earlier ones moves the start."""
    truth = sequence.truth.copy()
    truth[:frame] = np.nan
    return replace(sequence, truth=truth)


def hold_back(sequences: list[Sequence]) -> tuple[list[Sequence], list[Sequence]]:
    """Those to learn from, and every fourth clip. A lone clip gives up its last quarter."""
    labelled = [sequence for sequence in sequences if len(visible_frames(sequence))]
    long_enough = [sequence for sequence in labelled if len(visible_frames(sequence)) >= LEAST_FRAMES]
    if len(labelled) > 1 and long_enough:
        held = {sequence.name: sequence for sequence in long_enough[::-HELD_BACK_EVERY]}
        return [sequence for sequence in labelled if sequence.name not in held], list(held.values())[::-1]
    if not long_enough or len(visible := visible_frames(only := long_enough[0])) < HELD_BACK_EVERY * LEAST_FRAMES:
        raise ValueError(
            f"too little is labelled to hold some back: give several clips that show the target in {LEAST_FRAMES} "
            f"frames, or one that shows it in {HELD_BACK_EVERY * LEAST_FRAMES}"
        )
    cut = int(visible[-(len(visible) // HELD_BACK_EVERY)])
    end = replace(starting_at(only, cut), name=f"{only.name} from frame {cut}")
    return [replace(only, truth=only.truth[:cut])], [end]


def unpack(sequences: list[Sequence]) -> list[LabelledClip]:
    """Decodes each clip once. Seeking in a video for each picture would take far longer than learning from it."""
    stride = math.ceil(sum(len(sequence.truth) for sequence in sequences) / MOST_PICTURES)
    return [_unpack(sequence, stride) for sequence in tqdm(sequences, "reading", unit=" clips", delay=1)]


def _unpack(sequence: Sequence, stride: int) -> LabelledClip:
    first = int(visible_frames(sequence)[0])
    frames = islice(sequence.frames(), first, None, stride)
    packed = [cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1] for frame in frames]
    boxes = to_centred(sequence.truth[first::stride][: len(packed)])[None]

    def picture(frame: int) -> Array:
        return np.asarray(cv2.imdecode(packed[frame], cv2.IMREAD_COLOR))

    # One family, since people film the same target many times.
    return LabelledClip(picture, sequence.name, boxes, ["object"], fps=sequence.fps / stride, family="own")
