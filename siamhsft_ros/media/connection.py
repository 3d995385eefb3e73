"""Opens a network stream with little delay."""

import io
import ipaddress
import socket
from urllib.parse import urlsplit

import av
from av.container import InputContainer

OPEN_SECONDS, SILENT_SECONDS = 5.0, 2.0
OPTIONS = {
    "analyzeduration": "100000",  # microseconds; the decoder learns the rest as it goes
    "fpsprobesize": "0",
    "max_delay": "100000",  # to wait for a packet that was overtaken
    "rtsp_flags": "prefer_tcp",  # a lost datagram smears the picture until the next keyframe
    "allowed_media_types": "video",
    "buffer_size": str(4 << 20),
    "overrun_nonfatal": "1",
}
MPEG_TS_PAYLOAD, JPEG_PAYLOAD = 33, 26
# How H.265's usual units begin: slices, parameter sets, SEI, aggregates and fragments. H.264's begin otherwise.
H265_UNITS = {kind << 1 for kind in (0, 1, 2, 8, 9, 19, 20, 21, 32, 33, 34, 35, 39, 40, 48, 49)}


def connect(url: str) -> InputContainer:
    timeout, options = (OPEN_SECONDS, SILENT_SECONDS), dict(OPTIONS)
    if url.startswith(("udp:", "rtp:")):
        host, port = listening_place(url)
        if host.is_loopback:
            options["localaddr"] = str(host)
        if description := describe_rtp(_first_datagram(host, port), host, port):
            options["protocol_whitelist"] = "udp,rtp"
            return av.open(io.BytesIO(description.encode()), "r", "sdp", options, timeout=timeout)
        url = f"udp://{host}:{port}?{urlsplit(url).query}"
    return av.open(url, "r", options=options, timeout=timeout)


def listening_place(url: str) -> tuple[ipaddress.IPv4Address, int]:
    try:
        parts = urlsplit(url)
        host = ipaddress.IPv4Address((parts.hostname or "0.0.0.0").replace("localhost", "127.0.0.1"))
        if parts.port:
            return host, parts.port
    except ValueError:
        pass
    raise ValueError("a UDP stream needs the IPv4 address and the port to listen on, such as udp://0.0.0.0:5600")


def _first_datagram(host: ipaddress.IPv4Address, port: int) -> bytes:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.settimeout(SILENT_SECONDS)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, host.is_multicast)
        listener.bind((str(host) if host.is_loopback or host.is_multicast else "", port))
        if host.is_multicast:
            listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, host.packed + bytes(4))
        return listener.recv(65536)


def describe_rtp(datagram: bytes, host: ipaddress.IPv4Address, port: int) -> str | None:
    """Ground stations say udp:// for both MPEG-TS and bare RTP. The second needs an SDP, which nobody sends."""
    if len(datagram) < 14 or datagram[0] >> 6 != 2:
        return None
    payload, start = datagram[1] & 127, 12 + 4 * (datagram[0] & 15)
    if datagram[0] & 16:  # a header extension
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4], "big")
    first, second = datagram[start : start + 2].ljust(2, b"\0")
    codec = "H265" if first in H265_UNITS and 1 <= second <= 7 else "H264"
    codec = {MPEG_TS_PAYLOAD: "MP2T", JPEG_PAYLOAD: "JPEG"}.get(payload, codec)
    return f"v=0\nc=IN IP4 {host}\nm=video {port} RTP/AVP {payload}\na=rtpmap:{payload} {codec}/90000\n"
