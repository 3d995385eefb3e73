"""Data sets with a folder for each sequence."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, to_centred
from siamhsft_ros.datasets.clip import LabelledClip, ListedPictures, NumberedPictures, require
from siamhsft_ros.datasets.ground_truth import read_numbers, read_visible_boxes
from siamhsft_ros.datasets.sequences import find_sequences
from siamhsft_ros.media.listing import list_images
from siamhsft_ros.media.pictures import read_image

LEAST_COVER = 3  # GOT-10k's grade, of 0 to 8, for a target that shows by more than 30%
LEAST_VISIBILITY, PEDESTRIAN = 0.3, 1  # in MOTChallenge's columns, where -1 means unknown


def _read_mask(file: Path) -> Array:
    return (read_image(file, cv2.IMREAD_GRAYSCALE) > 0).astype(np.uint8)


def read_davis(path: Path) -> Iterator[LabelledClip]:
    """DAVIS 2016: one masked object a clip."""
    for folder in sorted((path / "JPEGImages" / "480p").iterdir()):
        files = list_images(folder)
        masks = [partial(_read_mask, path / "Annotations" / "480p" / folder.name / f"{f.stem}.png") for f in files]
        boxes = np.full((1, len(files), 4), np.nan)
        for frame, mask in enumerate(masks):
            # Opening drops ropes and the like, which would inflate the box.
            box = cv2.boundingRect(cv2.morphologyEx(mask(), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)))
            if min(box[2:]) > 0:
                boxes[0, frame] = to_centred(box)
        by_frame: dict[tuple[int, int], Callable[[], Array]] = {(0, i): mask for i, mask in enumerate(masks)}
        yield LabelledClip(ListedPictures(files), str(folder), boxes, ["object"], by_frame)


def _read_alpha(file: Path) -> Array:
    picture = read_image(file, cv2.IMREAD_UNCHANGED)
    if picture.shape[2:] != (4,):
        raise ValueError(f"{file} has no alpha channel to tell the object from its background")
    return (picture[..., 3] > np.iinfo(picture.dtype).max // 2).astype(np.uint8)


def read_cutouts(path: Path) -> Iterator[LabelledClip]:
    """CATEGORY/OBJECT/ folders, each with one object's views on a transparent background, in no order."""
    for folder in sorted(folder for folder in path.glob("*/*") if folder.is_dir()):
        files = list_images(folder)
        masks = [partial(_read_alpha, file) for file in files]
        boxes = to_centred([[cv2.boundingRect(mask()) for mask in masks]])
        by_view: dict[tuple[int, int], Callable[[], Array]] = {(0, i): mask for i, mask in enumerate(masks)}
        yield LabelledClip(ListedPictures(files), str(folder), boxes, [folder.parent.name], by_view, fps=0)


def read_mot(path: Path) -> Iterator[LabelledClip]:
    """MOTChallenge: folders with img1/ and gt/gt.txt."""
    for truth in sorted(path.glob("*/gt/gt.txt")):
        files = list_images(truth.parents[1] / "img1")
        rows = np.loadtxt(truth, delimiter=",", ndmin=2)
        rows = rows[rows[:, 6] != 0]
        if rows.shape[1] == 9:  # since MOT16; before, these columns held a place in the world
            rows = rows[np.isin(rows[:, 7], (PEDESTRIAN, -1)) & ((rows[:, 8] >= LEAST_VISIBILITY) | (rows[:, 8] < 0))]
        identities, objects = np.unique(rows[:, 1], return_inverse=True)
        boxes = np.full((len(identities), len(files), 4), np.nan)
        boxes[objects, rows[:, 0].astype(int) - 1] = to_centred(rows[:, 2:6] - [1, 1, 0, 0])
        yield LabelledClip(ListedPictures(files), str(truth), boxes, ["person"] * len(boxes))


def read_got10k(path: Path) -> Iterator[LabelledClip]:
    """The training sequences, in train/ or in the folders that its split archives unpack to."""
    for folder in sorted(p for depth in ("", "*/", "*/*/") for p in path.glob(f"{depth}GOT-10k_Train_[0-9]*[0-9]")):
        boxes = read_visible_boxes(folder / "groundtruth.txt")
        boxes[np.flatnonzero(np.less(read_numbers(folder / "cover.label")[: len(boxes)], LEAST_COVER))] = np.nan
        pictures = NumberedPictures(folder, "{:08}.jpg", 1)
        yield LabelledClip(pictures, str(folder), to_centred(boxes)[None], ["object"], fps=10)


def read_lasot(path: Path) -> Iterator[LabelledClip]:
    """Only the sequences in training_set.txt: the test sequences lie among them."""
    names = set(require(path / "training_set.txt").read_text("utf-8-sig").split())
    for truth in sorted(file for depth in ("*/", "*/*/") for file in path.glob(f"{depth}groundtruth.txt")):
        if (folder := truth.parent).name in names:
            pictures, boxes = NumberedPictures(folder / "img", "{:08}.jpg", 1), to_centred(read_visible_boxes(truth))
            yield LabelledClip(pictures, str(folder), boxes[None], [folder.name.rpartition("-")[0]])


def read_clips(path: Path) -> Iterator[LabelledClip]:
    """A user's own, in any layout that `siamhsft eval` reads. People film the same target many times."""
    for sequence in find_sequences(path):
        boxes = to_centred(sequence.truth)[None]
        yield LabelledClip(sequence.frame, str(path / sequence.name), boxes, ["object"], family=str(path))
