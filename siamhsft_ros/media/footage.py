"""Recordings of every kind, behind one door."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.media.listing import BAG_SUFFIXES, list_files, list_images
from siamhsft_ros.media.pictures import Pictures
from siamhsft_ros.media.shots import BEGINNING, Shot, Start


class Recording(Protocol):
    files: list[Path]

    @property
    def fps(self) -> float | None: ...

    @property
    def length(self) -> int: ...

    def shots(self, start: Start) -> Iterator[Shot]: ...


def _is_bag(path: Path) -> bool:
    if path.is_dir():
        return bool(list_files(path, BAG_SUFFIXES | {".zstd"}))
    return path.suffix in BAG_SUFFIXES and path.exists()


def _open(source: Path | list[Path], topic: str | None, picture_fps: float) -> Recording:
    """Each library is imported only for the recordings that need it."""
    if isinstance(source, list):
        return Pictures(source, picture_fps)
    if _is_bag(source):
        from siamhsft_ros.media.bag import Bag

        return Bag(source, topic)
    if topic:
        raise ValueError(f"{source} is not a ROS 2 bag, so it has no topic {topic}")
    if source.is_dir():
        if not (pictures := list_images(source)):
            raise ValueError(f"{source} holds no pictures, and is not a bag")
        return Pictures(pictures, picture_fps)
    if source.suffix == ".bag":
        raise ValueError(f"{source} is a ROS 1 bag; convert it with: rosbags-convert --src {source} --dst FOLDER")
    from siamhsft_ros.media.video import VideoFile

    return VideoFile(source)


class Footage:
    """A video file, a ROS 2 bag, or pictures in order. It gives every frame that it holds, and logs what is missing."""

    def __init__(self, source: Path | list[Path], topic: str | None = None, picture_fps: float = ASSUMED_FPS) -> None:
        self._recording = _open(source, topic, picture_fps)
        self._name = source if isinstance(source, Path) else "the list of pictures"
        self.files, self.fps = self._recording.files, self._recording.fps

    @property
    def length(self) -> int:
        return self._recording.length

    def shots(self, start: Start = BEGINNING) -> Iterator[Shot]:
        shot = None
        for shot in self._recording.shots(start):
            yield shot
        if shot is None and start == BEGINNING:
            raise ValueError(f"{self._name} is truncated or damaged: it has no readable frame")
        if shot is None:
            raise ValueError(f"{self._name} ends before the start that was asked for: it has {self.length} frames")

    def frames(self, start: int = 0) -> Iterator[Array]:
        """For frames that labels are counted against: one that is missing is an error."""
        for number, shot in enumerate(self.shots(Start(start)), start):
            if shot.number != number:
                raise ValueError(f"{self._name} is damaged: frame {number} cannot be read")
            yield shot.pixels


def writing_video(path: Path, fps: float) -> AbstractContextManager[Callable[[Array], None]]:
    from siamhsft_ros.media import video_writer

    return video_writer.writing_video(path, fps)
