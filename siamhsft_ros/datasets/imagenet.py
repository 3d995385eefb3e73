"""The training splits of ImageNet VID and DET, from the ILSVRC folder that holds Annotations/ and Data/."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from siamhsft_ros.core.boxes import Array, to_centred
from siamhsft_ros.datasets.clip import LabelledClip, ListedPictures, NumberedPictures, require


class Label(NamedTuple):
    track: str
    category: str
    box: Array  # centred


def _read_labels(file: Path) -> list[Label]:
    labels = []
    try:
        for element in ElementTree.parse(file).findall("object"):
            x0, y0, x1, y1 = (float(element.findtext(f"bndbox/{key}", "")) for key in ("xmin", "ymin", "xmax", "ymax"))
            if x1 > x0 and y1 > y0:  # a few published boxes are inside out
                box = to_centred([x0, y0, x1 - x0, y1 - y0])
                labels.append(Label(element.findtext("trackid", ""), element.findtext("name", "object"), box))
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"{file} is not an ImageNet annotation ({error})") from None
    return labels


def read_imagenet_det(path: Path) -> Iterator[LabelledClip]:
    annotations = require(path / "Annotations/DET/train")
    for file in sorted(annotations.rglob("[!.]*.xml")):
        if labels := _read_labels(file):
            picture = require(path / "Data/DET/train" / file.relative_to(annotations).with_suffix(".JPEG"))
            boxes = np.array([[label.box] for label in labels])
            yield LabelledClip(ListedPictures([picture]), str(picture), boxes, [label.category for label in labels])


def read_imagenet_vid(path: Path) -> Iterator[LabelledClip]:
    annotations = require(path / "Annotations/VID/train")
    for first in sorted(annotations.glob("*/*/000000.xml")):
        frames = {int(file.stem): _read_labels(file) for file in first.parent.glob("[0-9]*.xml")}
        categories = {label.track: label.category for labels in frames.values() for label in labels}
        tracks = sorted(categories)
        boxes = np.full((len(tracks), max(frames) + 1, 4), np.nan)
        for frame, labels in frames.items():
            for label in labels:
                boxes[tracks.index(label.track), frame] = label.box
        folder = path / "Data/VID/train" / first.parent.relative_to(annotations)
        # A name ends in three digits that number the snippets cut from one video.
        pictures, video = NumberedPictures(folder, "{:06}.JPEG", 0), folder.name[:-3]
        yield LabelledClip(pictures, str(folder), boxes, [categories[track] for track in tracks], family=video)
