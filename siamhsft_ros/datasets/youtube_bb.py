"""YouTube-BoundingBoxes: the published table, beside whichever of its videos the user has."""

import csv
import gzip
import logging
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from siamhsft_ros.core.boxes import Array, to_centred
from siamhsft_ros.datasets.clip import LabelledClip
from siamhsft_ros.media.footage import Footage
from siamhsft_ros.media.listing import VIDEO_SUFFIXES

Track = tuple[str, str]  # class name and object number
Sightings = dict[Track, dict[int, tuple[float, ...]]]  # by milliseconds: x, y, width, height as shares of the frame

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VideoPictures:
    footage: Footage
    numbers: list[int]

    def __call__(self, frame: int) -> Array:
        return next(self.footage.frames(self.numbers[frame]))


def _find_videos(path: Path) -> dict[str, Path]:
    """Named ID.mp4, or `Title [ID].mp4` as downloaders do."""
    videos = (file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() in VIDEO_SUFFIXES)
    return {re.sub(r".*\[([\w-]{11})\]$", r"\1", file.stem): file for file in videos}


def _read_table(file: Path, wanted: Container[str]) -> dict[str, Sightings]:
    videos: dict[str, Sightings] = defaultdict(lambda: defaultdict(dict))
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig", newline="") as text:
        rows = csv.reader(text)
        try:
            for row in rows:
                if row and row[0] in wanted:
                    video, milliseconds, _, category, number, presence, *edges = row
                    x0, x1, y0, y1 = map(float, edges)
                    if presence == "present":
                        videos[video][category, number][int(milliseconds)] = x0, y0, x1 - x0, y1 - y0
        except (ValueError, EOFError, csv.Error, gzip.BadGzipFile) as error:
            raise ValueError(f"{file}, line {rows.line_num}: not a row of YouTube-BB's detections ({error})") from None
    return videos


def _clip(file: Path, tracks: Sightings) -> LabelledClip:
    footage = Footage(file)
    height, width = next(footage.frames()).shape[:2]
    times = sorted({time for sightings in tracks.values() for time in sightings})
    numbers = {time: round(time / 1000 * (footage.fps or 0)) for time in times}
    if not footage.fps or numbers[times[-1]] > footage.length + footage.fps:
        raise ValueError(f"{file} ends before its labels do, so it is not the whole video")
    times = [time for time in times if numbers[time] < footage.length]
    boxes = np.array([[sightings.get(time, [np.nan] * 4) for time in times] for sightings in tracks.values()])
    boxes = to_centred(boxes.reshape(len(tracks), -1, 4) * [width, height, width, height])
    pictures = VideoPictures(footage, [numbers[time] for time in times])
    return LabelledClip(pictures, str(file), boxes, [category for category, _ in tracks], fps=1)


def read_youtube_bb(path: Path) -> Iterator[LabelledClip]:
    if not (tables := sorted(path.glob("[!.]*detection_train.csv*"))):
        raise FileNotFoundError(f"{path} holds no yt_bb_detection_train.csv")
    files = _find_videos(path)
    for video, tracks in _read_table(tables[0], files).items():
        try:
            yield _clip(files[video], tracks)
        except ValueError as error:  # among so many downloads, some always fail
            logger.warning("Left out: %s", error)
