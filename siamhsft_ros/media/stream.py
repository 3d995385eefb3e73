"""A network camera that reconnects by itself."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.media.address import for_ffmpeg, masked
from siamhsft_ros.media.connection import OPEN_SECONDS, connect, listening_place
from siamhsft_ros.media.shots import Shot, Start
from siamhsft_ros.media.video import Converter

RETRY_SECONDS = 0.5
REFUSED_LOGIN_SECONDS = 10.0  # cameras lock out those who try too often
BACKLOG_SECONDS = 10.0  # of packets, kept for a reader that is slower than the camera
PATIENCE_SECONDS = 15.0  # without a picture, after which a recording ends
UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "image2", "h264", "hevc"}  # FFmpeg makes their times up

logger = logging.getLogger(__name__)


class Arrival(NamedTuple):
    decoder: Any  # one for each connection
    packet: av.Packet
    time: float  # by the monotonic clock
    tick: float  # seconds in a unit of the packet's stamp; 0 if that means nothing


def _cause(error: Exception) -> str:
    """Never the error's own text, in which FFmpeg repeats the address."""
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return "it refuses the user name or the password"
    if isinstance(error, av.error.HTTPNotFoundError):
        return "it has no stream at this path"
    if isinstance(error, av.error.ExitError | TimeoutError):
        return "nothing arrives"
    if isinstance(error, EOFError):
        return "it ended the stream"
    if isinstance(error, av.error.InvalidDataError | IndexError):
        return "what it sends is not video"
    return str(getattr(error, "strerror", None) or type(error).__name__).lower()


class Stream:
    """A thread only receives, so that packets never wait in the network and their times of arrival are true."""

    def __init__(self, address: str, on_arrival: Callable[[], None] = lambda: None) -> None:
        self.name, self._url, self._on_arrival = masked(address), for_ffmpeg(address), on_arrival
        if self._url.startswith(("udp:", "rtp:")):
            listening_place(self._url)
        self.fps: float | None = None
        self.problem = ""  # why the last connection failed; empty once packets arrive
        self._has_connected = self._has_ended = False
        self._waiting: deque[Arrival] = deque()
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._convert = Converter()
        self._thread = threading.Thread(target=self._keep_connected, daemon=True)

    def __enter__(self) -> "Stream":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join(OPEN_SECONDS)

    def stop(self) -> None:
        self._closed.set()

    def _keep_connected(self) -> None:
        while not self._closed.is_set():
            try:
                with connect(self._url) as container:
                    self._receive(container)
                    self._has_ended = self._is_file(container)
                raise EOFError
            except Exception as error:  # nothing may end the thread, or print a traceback with the address
                self.problem = _cause(error)
                is_refused = isinstance(error, av.error.HTTPUnauthorizedError)
            self._closed.wait(REFUSED_LOGIN_SECONDS if is_refused else RETRY_SECONDS)

    def _is_file(self, container: InputContainer) -> bool:
        is_timed = container.format.name not in UNTIMED_FORMATS
        return self._url.startswith("http") and is_timed and bool(container.duration)

    def _receive(self, container: InputContainer) -> None:
        stream = container.streams.video[0]
        decoder = av.CodecContext.create(stream.codec_context.name, "r")  # outlives the connection
        decoder.extradata = stream.codec_context.extradata
        tick = 0.0 if container.format.name in UNTIMED_FORMATS else float(stream.time_base or 0)
        self.fps = float(stream.guessed_rate) if tick and 1 <= (stream.guessed_rate or 0) <= 240 else None
        is_file, origin = self._is_file(container), None
        for packet in container.demux(stream):
            if is_file and packet.dts is not None:  # it would arrive all at once
                origin = origin or time.monotonic() - packet.dts * tick
                self._closed.wait(origin + packet.dts * tick - time.monotonic())
            if self._closed.is_set():
                return
            with self._changed:
                self._waiting.append(arrival := Arrival(decoder, packet, time.monotonic(), tick))
                while arrival.time - self._waiting[0].time > BACKLOG_SECONDS:
                    self._waiting.popleft()
                    self._skip_to_keyframe(min)
                self.problem, self._has_connected = "", True
                self._changed.notify()
            self._on_arrival()

    def _skip_to_keyframe(self, choose: Callable[..., int]) -> None:
        keyframes = [place for place, arrival in enumerate(self._waiting) if arrival.packet.is_keyframe]
        for _ in range(choose(keyframes, default=0)):
            self._waiting.popleft()

    @staticmethod
    def _decode(arrival: Arrival) -> list[av.VideoFrame]:
        with suppress(av.FFmpegError):  # the picture heals at the next keyframe
            return list(arrival.decoder.decode(arrival.packet))
        return []

    def newest(self) -> tuple[Array, float] | None:
        """The last picture that has arrived since the call before, and when it did, by the monotonic clock."""
        with self._changed:
            if len(self._waiting) > 8:  # fewer are quickly decoded, and may hold the stream's parameters
                self._skip_to_keyframe(max)
            arrivals, self._waiting = self._waiting, deque()
        last = deque(((frame, arrival.time) for arrival in arrivals for frame in self._decode(arrival)), 1)
        return (self._convert(last[0][0]), last[0][1]) if last else None

    def shots(self, start: Start) -> Iterator[Shot]:
        """Every picture, timed from the first, until the stream is stopped or stays away."""
        seconds, began = -math.inf, None
        decoder, offset = None, 0.0
        for number, (arrival, frame) in enumerate(self._every_frame()):
            began = began or arrival.time
            arrived = arrival.time - began
            stamp = frame.pts * arrival.tick if arrival.tick and frame.pts is not None else arrived
            if arrival.decoder is not decoder or not seconds < stamp + offset < arrived + BACKLOG_SECONDS:
                decoder, offset = arrival.decoder, max(arrived, seconds + 1e-3) - stamp  # the camera's clock restarted
            seconds = stamp + offset
            if start.is_reached(number, seconds, 0):
                yield Shot(number, seconds, self._convert(frame))

    def _every_frame(self) -> Iterator[tuple[Arrival, av.VideoFrame]]:
        seen_at, has_seen, reported = time.monotonic(), False, ""
        while not self._closed.is_set():
            with self._changed:
                arrival = self._waiting.popleft() if self._changed.wait_for(lambda: self._waiting, 0.1) else None
            for frame in self._decode(arrival) if arrival else []:
                assert arrival
                yield arrival, frame
                seen_at, has_seen, reported = time.monotonic(), True, ""
            if self._has_ended and not arrival:
                return
            problem = "" if arrival else self.problem
            is_over = time.monotonic() - seen_at > PATIENCE_SECONDS
            # Somebody who listens for datagrams may well start before the sender.
            if (is_over and not has_seen) or (problem not in ("", "nothing arrives") and not self._has_connected):
                raise ValueError(f"No video from {self.name}: {self.problem or 'no picture can be decoded'}")
            if is_over:
                logger.warning("%s has sent no picture for %.0f s, so the recording ends", self.name, PATIENCE_SECONDS)
                return
            if problem and problem != reported:
                logger.warning("No video from %s: %s. Trying again", self.name, reported := problem)
