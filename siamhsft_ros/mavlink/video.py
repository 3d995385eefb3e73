"""Sends pictures as H.264, over RTP or to an RTSP server. A thread encodes them, and only ever the newest."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any
from urllib.parse import urlsplit

from siamhsft_ros.core.frame import Frame
from siamhsft_ros.mavlink.optional import require

HIGHEST_RATE = 30  # frames a second
KEYFRAME_SECONDS = 1.0  # so long may a station wait for its first picture
RETRY_SECONDS = 1.0
NETWORK_TIMEOUT = 2.0
RTP_CLOCK = Fraction(1, 90000)
PACKET_BYTES = 1200  # under the MTU of radios and VPNs


def scaled_size(size: tuple[int, int], widest: int) -> tuple[int, int]:
    """H.264 needs even sides."""
    if not all(size):
        return size
    scale = min(widest / size[0], 1.0)
    return max(round(size[0] * scale) // 2 * 2, 2), max(round(size[1] * scale) // 2 * 2, 2)


class VideoSender:
    def __init__(self, url: str, widest: int, kilobits: int) -> None:
        self._av = require("av", "av", "video_url")
        self._url, self._widest, self._kilobits = urlsplit(url.strip()), widest, kilobits
        self.problem = ""
        self._newest: Callable[[], Frame] | None = None
        self._output: Any = None
        self._size = 0, 0
        self._keyframe_time = self._opened_at = 0.0
        self._wanted, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._send_until_closed, daemon=True)
        self._thread.start()

    def offer(self, decode: Callable[[], Frame]) -> None:
        """Replaces any picture that still waits."""
        self._newest = decode
        self._wanted.set()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._thread.join(NETWORK_TIMEOUT)

    def _send_until_closed(self) -> None:
        earliest = 0.0
        while self._wanted.wait() and not self._closed.wait(earliest - time.monotonic()):
            self._wanted.clear()
            assert self._newest
            now = time.monotonic()
            earliest = max(earliest + 1 / HIGHEST_RATE, now)
            try:
                self._send(self._newest(), now)
                self.problem = ""
            except (self._av.FFmpegError, OSError) as error:
                # The error's own text repeats the address, which may hold a password.
                self.problem = f"Cannot send video to {self._url.hostname}: {error.strerror}. Trying again"
                self._close_output()
                earliest = time.monotonic() + RETRY_SECONDS
            except ValueError as error:
                self.problem = f"Skipping a malformed frame: {error}"
        self._close_output()

    def _send(self, frame: Frame, now: float) -> None:
        size = scaled_size(frame.size, self._widest)
        if not self._output or size != self._size:
            self._open(size)
            self._opened_at = self._keyframe_time = now
        picture = self._av.VideoFrame.from_ndarray(frame.resized(size), format="bgr24")
        picture.pts, picture.time_base = round((now - self._opened_at) / RTP_CLOCK), RTP_CLOCK
        if now - self._keyframe_time >= KEYFRAME_SECONDS:
            picture.pict_type, self._keyframe_time = self._av.video.frame.PictureType.I, now
        self._output.mux(self._output.streams[0].encode(picture))

    def _open(self, size: tuple[int, int]) -> None:
        self._close_output()
        if self._url.scheme == "rtsp":
            url, options = self._url.geturl(), {"rtsp_transport": "tcp", "timeout": str(round(NETWORK_TIMEOUT * 1e6))}
        else:
            url, options = f"rtp://{self._url.netloc}?pkt_size={PACKET_BYTES}", {"rtpflags": "skip_rtcp"}
        self._output = self._av.open(url, "w", format=url.partition(":")[0], container_options=options)
        # The buffer holds a quarter of a second, so that no keyframe chokes the radio.
        rate_control = f"vbv-maxrate={self._kilobits}:vbv-bufsize={self._kilobits // 4}"
        options = {
            "preset": "ultrafast",
            "tune": "zerolatency",
            "forced-idr": "1",
            "x264-params": f"repeat-headers=1:{rate_control}",
        }
        encoder = self._output.add_stream("libx264", rate=HIGHEST_RATE, options=options).codec_context
        encoder.width, encoder.height = self._size = size
        encoder.pix_fmt, encoder.bit_rate = "yuv420p", self._kilobits * 1000
        encoder.time_base, encoder.thread_count = RTP_CLOCK, 1

    def _close_output(self) -> None:
        output, self._output = self._output, None
        if output:
            with suppress(self._av.FFmpegError, OSError):
                output.close()
