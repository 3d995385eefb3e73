"""Finds whole packets in a stream of bytes.

pymavlink's parser trusts any start byte, so one byte of noise can swallow the next several packets.
"""

import re
from typing import NamedTuple

from siamhsft_ros.mavlink.dialect import mav

START = re.compile(b"[%c%c]" % (mav.PROTOCOL_MARKER_V1, mav.PROTOCOL_MARKER_V2))
CHECKSUM_BYTES = 2


class Packet(NamedTuple):
    message_id: int
    signed: bool
    data: bytearray


class _Header(NamedTuple):
    message_id: int
    signed: bool
    checksum_at: int
    end: int


class Framer:
    def __init__(self) -> None:
        self.skipped_bytes = 0
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Packet]:
        """The packets of known messages that these bytes complete."""
        packets = []
        if self._unfinished and (header := _header_at(data, 0)) and _is_intact(data, 0, header):
            packets = self._scan(self._unfinished, more_to_come=False)  # what looked unfinished was cut off
        return packets + self._scan(self._unfinished + data, more_to_come=True)

    def _scan(self, data: bytes, more_to_come: bool) -> list[Packet]:
        packets, position, used, self._unfinished = [], 0, 0, b""
        while match := START.search(data, position):
            start, position = match.span()
            header = _header_at(data, start)
            cut_short = header.end > len(data) if header else len(data) - start < mav.HEADER_LEN_V2
            if cut_short and more_to_come:
                self._unfinished = data[start:]
                break
            if not header or cut_short:
                continue
            if _is_intact(data, start, header):
                packets.append(Packet(header.message_id, header.signed, bytearray(data[start : header.end])))
            elif header.message_id in mav.mavlink_map or not (header.end == len(data) or START.match(data, header.end)):
                continue
            # A message of another dialect has no checksum that we know, but the next packet follows it.
            position, used = header.end, used + header.end - start
        self.skipped_bytes += len(data) - used - len(self._unfinished)
        return packets


def _header_at(data: bytes, start: int) -> _Header | None:
    """None unless it is whole and plausible."""
    head = data[start : start + mav.HEADER_LEN_V2]
    if len(head) == mav.HEADER_LEN_V2 and head[0] == mav.PROTOCOL_MARKER_V2:
        length, flags, message_id = head[1], head[2], int.from_bytes(head[7:10], "little")
        if flags & ~mav.MAVLINK_IFLAG_SIGNED or message_id > 0xFFFF:
            return None
        checksum_at = start + mav.HEADER_LEN_V2 + length
        signature = mav.MAVLINK_SIGNATURE_BLOCK_LEN if flags else 0
        return _Header(message_id, bool(flags), checksum_at, checksum_at + CHECKSUM_BYTES + signature)
    if len(head) >= mav.HEADER_LEN_V1 and head[0] == mav.PROTOCOL_MARKER_V1:
        length, message_id = head[1], head[5]
        if message_id in mav.mavlink_map and length <= mav.mavlink_map[message_id].unpacker.size:
            checksum_at = start + mav.HEADER_LEN_V1 + length
            return _Header(message_id, False, checksum_at, checksum_at + CHECKSUM_BYTES)
    return None


def _is_intact(data: bytes, start: int, header: _Header) -> bool:
    kind = mav.mavlink_map.get(header.message_id)
    if not kind or header.end > len(data):
        return False
    checksum = mav.x25crc(data[start + 1 : header.checksum_at] + bytes([kind.crc_extra])).crc
    return checksum == int.from_bytes(data[header.checksum_at : header.checksum_at + CHECKSUM_BYTES], "little")
