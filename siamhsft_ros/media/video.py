"""Reads video files with their true times, whether whole, trimmed, damaged or cut off."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import ASSUMED_FPS, check_image_size
from siamhsft_ros.media.encodings import to_bgr
from siamhsft_ros.media.shots import Shot, Start

MOST_READ_ERRORS = 100  # after which a container counts as ended
GAP = 1.75  # frame durations, from which a step has left a frame out

logger = logging.getLogger(__name__)


class Converter:
    """Turns decoded frames into upright BGR."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()  # kept, since setting one up takes longer than using it

    def __call__(self, frame: av.VideoFrame) -> Array:
        check_image_size(frame.width, frame.height)
        is_deep_grey = frame.format.name.startswith("gray") and frame.format.components[0].bits > 8
        pixels = self._reformatter.reformat(frame, format="gray16le" if is_deep_grey else "bgr24").to_ndarray()
        return to_bgr(np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90))))


def _packets(container: InputContainer, *streams: Any) -> Iterator[av.Packet]:
    for _ in range(MOST_READ_ERRORS):
        with suppress(av.FFmpegError):  # most formats find their footing again
            yield from (packet for packet in container.demux(*streams) if packet.size)
            return


@dataclass(frozen=True)
class Index:
    times: Array  # of each frame, in seconds from the first
    stamps: Array | None  # the same in the stream's ticks; None where frames can only be counted
    keyframes: Array  # the tick at which each is shown, and at which it is decoded
    faults: list[str]


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.files, self._path = [path], path
        self._reported: set[str] = set()
        with self._open() as container:
            stream = container.streams.video[0]
            # Only these formats count their frames. The others' average is a guess from the first few.
            rate = stream.average_rate if stream.frames else stream.guessed_rate
            self.fps = float(rate) if rate else None

    def _open(self) -> InputContainer:
        if not self._path.is_file():
            raise FileNotFoundError(f"{self._path} does not exist")
        try:
            container = av.open(str(self._path.resolve()))
        except PermissionError:
            raise
        except av.FFmpegError:
            with self._path.open("rb") as file:
                if file.read(8).endswith(b"ftyp"):
                    raise ValueError(
                        f"{self._path} is truncated: it lacks the index that an MP4 gets when recording stops. "
                        "The camera, or a tool such as untrunc, may rebuild it"
                    ) from None
            raise ValueError(f"{self._path} is truncated, or is not a video") from None
        if not container.streams.video or not container.streams.video[0].codec_context:
            container.close()
            raise ValueError(f"{self._path} holds no video that can be decoded")
        return container

    @property
    def length(self) -> int:
        return len(self._index.times)

    @cached_property
    def _index(self) -> Index:
        """From the packets, undecoded. A header counts frames that trimming has hidden, or that were never written."""
        rows, keyframes, reached = [], [], 0.0
        with self._open() as container:
            stream = container.streams.video[0]
            tick = float(stream.time_base or 0)
            for packet in _packets(container):
                if packet.pts is not None:  # of any stream: the sound may go on for longer
                    reached = max(reached, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream is stream:
                    if packet.is_keyframe and packet.pts is not None:
                        keyframes.append((packet.pts, packet.pts if packet.dts is None else packet.dts))
                    if not packet.is_discard:
                        rows.append((packet.pts, packet.duration or 0))
            is_avi = container.format.name == "avi"
            stated = stream.frames * tick if is_avi else (container.duration or 0) / av.time_base
            is_shuffled = is_avi and stream.codec_context.has_b_frames  # AVI stores only the order of decoding

        faults, spacing = [], 1 / (self.fps or ASSUMED_FPS)
        if reached and reached < stated - 2.5 * spacing:
            faults.append(f"is cut off: it ends after {reached:.2f} of {stated:.2f} s")
        table, keys = np.array(rows, float).reshape(-1, 2), np.array(keyframes, int).reshape(-1, 2)
        stamps, durations = table[np.argsort(table[:, 0])].T
        restarts = (np.diff(keys[:, 0]) <= 0).any()  # as in recordings that were joined end to end
        if not rows or is_shuffled or restarts or np.isnan(stamps).any() or not np.diff(stamps).all():
            return Index(np.arange(len(rows)) * spacing, None, keys, faults)
        times = (stamps - stamps[0]) * tick
        steps = np.diff(times)
        usual = np.maximum(durations[:-1] * tick, np.median(steps) if len(steps) else 0)
        if len(gaps := np.flatnonzero(steps > GAP * usual)):
            first = f"from {times[gaps[0]]:.2f} to {times[gaps[0] + 1]:.2f} s"
            faults.append(f"has frames missing in {len(gaps)} place(s), first {first}")
        return Index(times, stamps, keys, faults)

    def shots(self, start: Start) -> Iterator[Shot]:
        times, convert = self._index.times, Converter()
        for fault in self._index.faults:
            self._report(fault)
        first = next((n for n in range(start.frame, len(times)) if start.is_reached(n, times[n], 0)), len(times))
        missing, flawed = set(range(first, len(times))), []
        for number, frame in self._frames(first) if missing else ():
            missing.discard(number)
            if frame.is_corrupt:
                flawed.append(number)
            yield Shot(number, float(times[number]), convert(frame))
        for numbers, fate in ((missing, "are missing"), (flawed, "are flawed")):
            if numbers:
                self._report(f"is damaged: {len(numbers)} frame(s) {fate}, first at {times[min(numbers)]:.2f} s")

    def _report(self, fault: str) -> None:
        if fault not in self._reported:
            self._reported.add(fault)
            logger.warning("%s %s", self._path, fault)

    def _frames(self, wanted: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """An error loses the frames in the decoder's other threads, so from the first one on, there is one thread."""
        for is_careful in (False, True):
            with suppress(av.FFmpegError), self._open() as container:
                for number, frame in self._decode(container, wanted, is_careful):
                    if wanted <= number < self.length:
                        if number > wanted and not is_careful:
                            break
                        yield number, frame
                        wanted = number + 1
            if wanted == self.length:
                return

    def _decode(self, container: InputContainer, wanted: int, is_careful: bool) -> Iterator[tuple[int, av.VideoFrame]]:
        stream, stamps, keyframes = container.streams.video[0], self._index.stamps, self._index.keyframes
        stream.codec_context.thread_type = "SLICE" if is_careful else "AUTO"
        if stamps is not None:
            # Some formats land after the place asked for, so the careful pass goes one keyframe further back.
            place = np.searchsorted(keyframes[:, 0], stamps[wanted], "right") - 1 - is_careful
            if place > 0:
                container.seek(int(keyframes[place, 1 if is_careful else 0]), stream=stream)
        counter = count()
        for packet in chain(_packets(container, stream), [None]):  # None drains the decoder
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                if not is_careful:
                    raise
                continue
            for frame in frames:
                if stamps is None:
                    yield next(counter), frame
                elif frame.pts is not None and frame.pts >= stamps[0]:
                    yield int(np.searchsorted(stamps, frame.pts)), frame
