"""Readers that turn each data set format into labelled clips. A still is a clip of one frame."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from siamhsft_ros.evaluation.sequences import find_sequences
from siamhsft_ros.media import list_images, read_image
from siamhsft_ros.tracking.geometry import Array, to_centred
from siamhsft_ros.training.config import Source


@dataclass(eq=False)
class LabelledClip:
    pictures: list[Callable[[], Array]]
    name: str
    boxes: Array  # (objects, frames, 4), centred; NaN where the object is not seen
    categories: list[str]
    masks: dict[tuple[int, int], Callable[[], Array]] = field(default_factory=dict)  # by (object, frame)


def _decode_mask(segmentation: Any, height: int, width: int) -> Array:
    from pycocotools import mask

    if isinstance(segmentation, list):
        segmentation = mask.merge(mask.frPyObjects(segmentation, height, width))
    return mask.decode(segmentation)


def read_coco(path: Path) -> Iterator[LabelledClip]:
    """A folder with annotations.json and images/."""
    labels = json.loads((path / "annotations.json").read_bytes())
    names = {category["id"]: category["name"] for category in labels["categories"]}
    by_image = defaultdict(list)
    for label in labels["annotations"]:
        if not label.get("iscrowd") and min(label["bbox"][2:]) > 1:
            by_image[label["image_id"]].append(label)
    for image in labels["images"]:
        if objects := by_image[image["id"]]:
            file = path / "images" / image["file_name"]
            yield LabelledClip(
                pictures=[partial(read_image, file)],
                name=str(file),
                boxes=to_centred([[label["bbox"]] for label in objects]),
                categories=[names[label["category_id"]] for label in objects],
                masks={
                    (index, 0): partial(_decode_mask, label["segmentation"], image["height"], image["width"])
                    for index, label in enumerate(objects)
                    if label.get("segmentation")
                },
            )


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
        pictures: list[Callable[[], Array]] = [partial(read_image, file) for file in files]
        yield LabelledClip(pictures, str(folder), boxes, ["object"], {(0, i): mask for i, mask in enumerate(masks)})


def read_mot(path: Path) -> Iterator[LabelledClip]:
    """MOTChallenge: folders with img1/ and gt/gt.txt."""
    for truth in sorted(path.glob("*/gt/gt.txt")):
        files = list_images(truth.parents[1] / "img1")
        rows = np.loadtxt(truth, delimiter=",", ndmin=2)
        rows = rows[rows[:, 6] != 0]
        identities, objects = np.unique(rows[:, 1], return_inverse=True)
        boxes = np.full((len(identities), len(files), 4), np.nan)
        boxes[objects, rows[:, 0].astype(int) - 1] = to_centred(rows[:, 2:6] - [1, 1, 0, 0])
        yield LabelledClip([partial(read_image, file) for file in files], str(truth), boxes, ["person"] * len(boxes))


def read_clips(path: Path) -> Iterator[LabelledClip]:
    """Every layout that `siamhsft eval` reads: GOT-10k, LaSOT and plain folders among them."""
    for sequence in find_sequences(path):
        pictures: list[Callable[[], Array]] = [partial(sequence.frame, i) for i in range(len(sequence.truth))]
        yield LabelledClip(pictures, str(path / sequence.name), to_centred(sequence.truth)[None], ["object"])


def read_source(source: Source) -> list[LabelledClip]:
    reader = {"coco": read_coco, "davis": read_davis, "mot": read_mot, "clips": read_clips}[source.format]
    clips = [clip for clip in reader(source.path) if np.isfinite(clip.boxes).any()]
    if not clips:
        raise ValueError(f"{source.path} holds no labelled objects in the {source.format} format")
    return clips
