"""Where video goes, and what a station is told of it."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from siamhsft_ros.mavlink.dialect import mav
from siamhsft_ros.mavlink.settings import Setup

LONGEST_URI = 159  # bytes, before the terminating zero
STREAM_TYPES = {
    "rtsp": mav.VIDEO_STREAM_TYPE_RTSP,
    "udp": mav.VIDEO_STREAM_TYPE_RTPUDP,
    "rtp": mav.VIDEO_STREAM_TYPE_RTPUDP,
    "tcp": mav.VIDEO_STREAM_TYPE_TCP_MPEG,
}


class Announcement(NamedTuple):
    type: int
    uri: str


def announcement_of(setup: Setup) -> Announcement | None:
    """The stream for VIDEO_STREAM_INFORMATION. Raises a ValueError for an address that no station could use."""
    sent = _parse("video_url", setup.video_url.strip(), ("udp", "rtp", "rtsp")) if setup.video_url else None
    if uri := setup.stream_uri.strip():
        return _parse("stream_uri", f"udp://0.0.0.0:{uri}" if uri.isdigit() else uri, tuple(STREAM_TYPES))
    if sent and urlsplit(sent.uri).password:
        raise ValueError("video_url holds a password, which would go to every station. Set stream_uri as well")
    return sent


def _parse(name: str, url: str, schemes: tuple[str, ...]) -> Announcement:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in schemes and parts.hostname and (parts.port or parts.scheme == "rtsp")
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError(f"{name} is not understood. Write udp://HOST:PORT or rtsp://HOST/PATH")
    if len(url.encode()) > LONGEST_URI:
        raise ValueError(f"{name} is longer than the {LONGEST_URI} bytes that MAVLink can announce")
    if STREAM_TYPES[parts.scheme] == mav.VIDEO_STREAM_TYPE_RTPUDP:
        # The station listens at this address, and may not know itself by the one that we send to.
        url = f"udp://{parts.hostname if _is_multicast(parts.hostname or '') else '0.0.0.0'}:{parts.port}"
    return Announcement(STREAM_TYPES[parts.scheme], url)


def _is_multicast(host: str) -> bool:
    try:
        return ipaddress.IPv4Address(host).is_multicast
    except ValueError:
        return False
