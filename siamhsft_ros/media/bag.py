"""Reads the images of a ROS 2 bag, without ROS."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from siamhsft_ros.media.encodings import decode_message, to_bgr
from siamhsft_ros.media.listing import BAG_SUFFIXES, list_files
from siamhsft_ros.media.shots import Shot, Start
from siamhsft_ros.media.unfinished_mcap import is_unfinished, read_messages

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")

logger = logging.getLogger(__name__)


def _survey(part: Path, counts: Counter[str]) -> float:
    """Adds the number of images on each topic, and gives the duration."""
    if is_unfinished(part):
        images = [(topic, recorded) for topic, kind, recorded, _ in read_messages(part) if kind in IMAGE_TYPES]
        counts.update(topic for topic, _ in images)
        logger.warning("%s is cut off, so its last frames may be missing", part)
        return (images[-1][1] - images[0][1]) / 1e9 if images else 0.0
    with Reader(part) as reader:
        for connection in reader.connections:
            counts[connection.topic] += connection.msgcount * (connection.msgtype in IMAGE_TYPES)
        return reader.duration / 1e9


def _images(part: Path, topic: str) -> Iterator[tuple[str, int, bytes]]:
    """The type, the time of recording and the data of each."""
    if is_unfinished(part):
        yield from (message[1:] for message in read_messages(part) if message[0] == topic)
        return
    with Reader(part) as reader:
        if wanted := [c for c in reader.connections if c.topic == topic and c.msgtype in IMAGE_TYPES]:
            yield from ((connection.msgtype, recorded, data) for connection, recorded, data in reader.messages(wanted))


class Bag:
    """A bag's folder, or one of its files."""

    def __init__(self, path: Path, topic: str | None) -> None:
        self._path = path
        self.files = list(path.iterdir()) if path.is_dir() else [path]
        # A recorder that lost its power has written no metadata, and has not closed its last file.
        parts = list_files(path, BAG_SUFFIXES) if path.is_dir() else [path]
        is_whole = (path / "metadata.yaml").exists() and not any(map(is_unfinished, parts))
        self._parts = [path] if is_whole else [part for part in parts if part.stat().st_size]
        counts: Counter[str] = Counter()
        seconds = 0.0
        for part in self._parts:
            try:
                seconds += _survey(part, counts)
            except Exception as error:  # each storage and each compression has errors of its own
                raise ValueError(f"{part} cannot be read as a ROS 2 bag: {error}") from None
        self._topic = self._choose(topic, sorted(+counts))
        self.length = counts[self._topic]
        self.fps = (self.length - 1) / seconds if self.length > 1 and seconds > 1e-3 else None

    def _choose(self, topic: str | None, topics: list[str]) -> str:
        if not topics:
            raise ValueError(f"{self._path} holds no Image or CompressedImage messages")
        matches = [name for name in topics if name.lstrip("/") == (topic or name).lstrip("/")]
        if len(matches) == 1:
            return matches[0]
        problem = f"has no images on {topic}" if topic else "has several image topics"
        raise ValueError(f"{self._path} {problem}; choose with --topic from {', '.join(topics)}")

    def _messages(self) -> Iterator[tuple[str, int, bytes]]:
        for part in self._parts:
            try:
                yield from _images(part, self._topic)
            except Exception as error:
                logger.warning("%s is damaged, and its later frames are missing: %s", part, error)

    def shots(self, start: Start) -> Iterator[Shot]:
        types = get_typestore(Stores.ROS2_HUMBLE)  # both messages are alike in every release
        first_time, has_started, read, faults = None, False, 0, []
        for number, (kind, recorded, data) in enumerate(self._messages()):
            try:
                message: Any = types.deserialize_cdr(data, kind)
                time = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
                if not time and (number or recorded > 1e17):  # unstamped, unless a simulation begins here
                    time = recorded / 1e9
                first_time = time if first_time is None else first_time
                if not (has_started := has_started or start.is_reached(number, time, first_time)):
                    continue
                pixels = to_bgr(decode_message(message))
            except Exception as error:
                faults.append(f"frame {number}: {error}")
                continue
            read += 1
            yield Shot(number, time, pixels if pixels.flags.carray else pixels.copy())
        if faults and not read:
            raise ValueError(f"{self._path} has no readable frame on {self._topic}; {faults[0]}")
        if faults:
            logger.warning("%s: %d malformed frame(s) are missing, first %s", self._path, len(faults), faults[0])
