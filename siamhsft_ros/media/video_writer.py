"""Writes a video whole, or not at all."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.files import replacing

FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi", ".ts": "mpegts", "": "mp4"}
MARK = "Drawn by siamhsft"
QUANTISER = "3"  # of 1 (best) to 31


def is_our_video(path: Path) -> bool:
    with suppress(av.FFmpegError), av.open(str(path.resolve())) as container:
        return container.metadata.get("comment") == MARK
    return False


@contextmanager
def writing_video(path: Path, fps: float) -> Iterator[Callable[[Array], None]]:
    """Yields a function that appends a BGR frame. All are scaled to the size of the first."""
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path} cannot be written as a video; name an .mp4, .mov, .mkv or .avi file")
    # Through a Python file, every failed write raises, also the last.
    with replacing(path) as scratch, scratch.open("wb") as file, ExitStack() as stack:
        container = av.open(file, "w", FORMATS[path.suffix.lower()])
        stack.callback(_abandon, container)
        container.metadata["comment"] = MARK
        rate = 1 / (1 / Fraction(fps)).limit_denominator(65535)  # the finest that MPEG-4 can state
        stream = container.add_stream("mpeg4", rate, {"qmin": QUANTISER, "qmax": QUANTISER})
        encoder, written = stream.codec_context, 0

        def write(pixels: Array) -> None:
            nonlocal written
            if not written:  # chroma comes in pairs
                encoder.height, encoder.width = (max(side // 2 * 2, 2) for side in pixels.shape[:2])
            if pixels.shape[:2] != (encoder.height, encoder.width):
                pixels = cv2.resize(pixels, (encoder.width, encoder.height))
            planes: Array = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, written = written, written + 1
            container.mux(stream.encode(frame))

        try:
            yield write
            if not written:
                raise ValueError(f"there are no frames to write to {path}")
            container.mux(stream.encode(None))
            container.close()
        except av.FFmpegError as error:
            raise ValueError(f"{path} cannot be written as a video: {error.strerror}") from None


def _abandon(container: av.container.OutputContainer) -> None:
    with suppress(OSError, av.FFmpegError):  # the first error is the one to report
        container.close()
