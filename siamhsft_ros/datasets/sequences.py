"""Finds labelled sequences in benchmarks as they are distributed, and in plain folders."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.datasets.ground_truth import read_boxes, read_numbers, read_visible_boxes, read_words
from siamhsft_ros.media.footage import Footage
from siamhsft_ros.media.listing import VIDEO_SUFFIXES, list_files, list_images

UAV123_ATTRIBUTES = ("SV", "ARC", "LR", "FM", "FOC", "POC", "OV", "BC", "IV", "VC", "CM", "SOB")
UAVDT_ATTRIBUTES = tuple(f"flag {column}" for column in range(1, 10))  # its files do not name them
# OTB labels only part of these videos: the first labelled picture, counted from 0.
OTB_STARTS = {"David": 299, "Football1": 0, "Freeman3": 0, "Freeman4": 0, "Diving": 0}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sequence:
    name: str
    footage: Footage
    truth: Array  # (frames, 4) as published: x, y, w, h, with NaN where the target is not visible
    attributes: frozenset[str] = frozenset()
    fps: float = ASSUMED_FPS

    def frames(self) -> Iterator[Array]:
        return islice(self.footage.frames(), len(self.truth))

    def frame(self, index: int) -> Array:
        return next(self.footage.frames(index))


def _sequence(name: str, source: Path | list[Path], truth: Array, attributes: frozenset[str]) -> Sequence:
    footage = Footage(source)
    if footage.length and footage.length != len(truth):
        raise ValueError(f"{name} has {footage.length} frames but {len(truth)} ground-truth boxes")
    # Pictures state no rate, but the benchmarks that were sampled at 10 fps say so in their paths.
    at_10_fps = re.search(r"UAV123[@_]10fps|GOT-10k_(Train|Val)_", str(footage.files[0]))
    return Sequence(name, footage, truth, attributes, footage.fps or (10.0 if at_10_fps else ASSUMED_FPS))


def _flagged(path: Path | None, names: tuple[str, ...]) -> frozenset[str]:
    if path is None or not path.exists():
        return frozenset()
    return frozenset(name for name, flag in zip(names, read_numbers(path), strict=False) if flag)


def _read_uav123(root: Path) -> Iterator[Sequence]:
    """UAV123, UAV123@10fps and UAV20L cut several sequences from one folder; configSeqs.m says where."""
    base = root if (root / "data_seq").is_dir() else root.parents[1]
    annotations = root if root != base else next(p for p in sorted((base / "anno").iterdir()) if "123" in p.name)
    entry = r"'name'\s*,\s*'(\w+)'\s*,\s*'path'\s*,\s*'[^']*?(\w+)[\\/]?'\s*,\s*'startFrame'\s*,\s*(\d+)\s*,\s*'endFrame'\s*,\s*(\d+)"  # noqa: E501
    entries = re.findall(entry, (base / "configSeqs.m").read_text("utf-8-sig"))
    for file in list_files(annotations, {".txt"}):
        truth = read_boxes(file)
        # One name can stand for a short and a long cut, so match the length too.
        cuts = [(e[1], int(e[2])) for e in entries if e[0] == file.stem and int(e[3]) - int(e[2]) + 1 == len(truth)]
        if not cuts:
            raise ValueError(f"{base / 'configSeqs.m'} has no entry of {len(truth)} frames for {file.stem}")
        folder, start = cuts[0]
        pictures = list_images(next((base / "data_seq").glob(f"*/{folder}"), base / "data_seq" / folder))
        attributes = _flagged(annotations / "att" / file.name, UAV123_ATTRIBUTES)
        yield _sequence(file.stem, pictures[start - 1 : start - 1 + len(truth)], truth, attributes)


def _read_uavdt(root: Path) -> Iterator[Sequence]:
    folders = {path.parent.name: path.parent for path in root.rglob("img000001.jpg")}
    for file in sorted(root.rglob("S*_gt.txt")):
        name = file.stem.removesuffix("_gt")
        if name not in folders:
            raise ValueError(f"{root} has {file.name} but no folder of pictures named {name}")
        attributes = _flagged(next(root.rglob(f"{name}_att.txt"), None), UAVDT_ATTRIBUTES)
        yield _sequence(name, folders[name], read_boxes(file), attributes)


def _read_folder(file: Path) -> Sequence:
    """OTB, DTB70, LaSOT, GOT-10k and plain clips keep each sequence's ground truth beside its frames."""
    folder, truth = file.parent, read_visible_boxes(file)
    name = folder.resolve().name + "".join(f"-{number}" for number in re.findall(r"\.(\d+)$", file.stem))
    source: Path | list[Path]
    if videos := list_files(folder, VIDEO_SUFFIXES):
        if len(videos) > 1:
            raise ValueError(f"{folder} holds {len(videos)} videos; keep only the one that {file.name} labels")
        source = videos[0]
    else:
        source = list_images(folder / "img" if (folder / "img").is_dir() else folder)
        if file.stem == "groundtruth_rect" and name in OTB_STARTS and len(source) > len(truth):
            source = source[OTB_STARTS[name] :][: len(truth)]
    tags = folder / "attributes.txt"
    attributes = read_words(tags) if tags.exists() else []
    return _sequence(name, source, truth, frozenset(attributes))


def _test_split(root: Path, files: list[Path]) -> list[Path]:
    """LaSOT's test sequences lie among those for training, and a list names them."""
    listing = root / "testing_set.txt"
    if not listing.exists():
        return files
    names = set(read_words(listing))
    listed = [file for file in files if file.parent.name in names]
    if not listed:
        raise ValueError(f"{root} holds none of the sequences that {listing.name} names")
    logger.info("Taking the %d of %d sequences in %s that are here", len(listed), len(names), listing)
    return listed


def find_sequences(root: Path) -> list[Sequence]:
    if not root.is_dir():
        raise FileNotFoundError(f"{root} is not a folder")
    root = root.resolve()
    if (root / "data_seq").is_dir() or (root.parent.name == "anno" and (root.parents[1] / "data_seq").is_dir()):
        sequences = list(_read_uav123(root))
    elif files := sorted(file for depth in ("", "*/", "*/*/") for file in root.glob(f"{depth}groundtruth*.txt")):
        # OTB's Human4 ships an empty file for a target that it does not label.
        labelled = [file for file in files if file.stat().st_size or ".1." not in file.name]
        sequences = [_read_folder(file) for file in _test_split(root, labelled)]
    else:
        sequences = list(_read_uavdt(root))
    if not sequences:
        raise ValueError(f"{root} holds no sequences: expected a benchmark, or folders with a groundtruth.txt")
    names = [sequence.name for sequence in sequences]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"{root} holds two sequences named {repeated}")
    return sequences
