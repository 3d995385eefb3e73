"""Reading pictures and videos."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.files import replacing

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
VIDEO_SUFFIXES = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v"}


def list_files(folder: Path, suffixes: set[str]) -> list[Path]:
    """In natural order, so that 2.jpg comes before 10.jpg. Hidden files are left out."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith("."))
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def list_images(folder: Path) -> list[Path]:
    return list_files(folder, IMAGE_SUFFIXES)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, flags) if data.size else None
    if image is None:
        raise ValueError(f"{path} is not a readable picture")
    return image


class Footage:
    """A video file, or pictures in order, as BGR frames."""

    def __init__(self, source: Path | list[Path]) -> None:
        if isinstance(source, Path) and source.is_dir():
            if not (pictures := list_images(source)):
                raise ValueError(f"{source} holds no pictures")
            source = pictures
        self._source = source
        self.files = source if isinstance(source, list) else [source]
        self.fps: float | None = None
        if isinstance(source, list):
            self.length = len(source)
        else:
            capture = self._open(source)
            self.length = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)  # the header's word; 0 if it has none
            self.fps = capture.get(cv2.CAP_PROP_FPS) or None

    def frames(self, start: int = 0) -> Iterator[Array]:
        if isinstance(self._source, list):
            yield from map(read_image, self._source[start:])
            return
        capture = self._open(self._source)
        if start:
            capture.set(cv2.CAP_PROP_POS_FRAMES, start)
        count, seconds = start, 0.0
        while (frame := capture.read()[1]) is not None:
            count, seconds = count + 1, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield frame
        # Some containers only estimate their length, from a duration and a nominal rate.
        reached = max(count, seconds * (self.fps or 0))
        if count == start or reached < 0.95 * self.length - 2:
            raise ValueError(f"{self._source} is truncated: it ends after {count} of {self.length} frames")

    @staticmethod
    def _open(path: Path) -> cv2.VideoCapture:
        if not path.is_file():
            raise FileNotFoundError(f"{path} does not exist")
        capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise ValueError(f"{path} is truncated, or is not a video")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture


@contextmanager
def writing_video(path: Path, fps: float) -> Iterator[Callable[[Array], None]]:
    """Yields a function that appends a frame. All are scaled to the size of the first."""
    writer, size = cv2.VideoWriter(), (0, 0)

    def write(frame: Array) -> None:
        nonlocal size
        if not writer.isOpened():
            size = frame.shape[1], frame.shape[0]
            if not writer.open(str(scratch), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), fps, size):
                raise ValueError(f"{path} cannot be written as a video; name an .mp4 file in a writable folder")
        writer.write(frame if frame.shape[1::-1] == size else cv2.resize(frame, size))

    with replacing(path) as scratch:
        try:
            yield write
        finally:
            writer.release()
