"""Reads an MCAP file whose recorder never closed it. It lacks the index and the footer that rosbags asks for."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import decompress

MAGIC = b"\x89MCAP0\r\n"
SCHEMA, CHANNEL, MESSAGE, CHUNK = 3, 4, 5, 6


def is_unfinished(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            return False
        file.seek(-len(MAGIC), io.SEEK_END)
        return file.read() != MAGIC


def _text(record: bytes, start: int) -> str:
    return record[start + 4 : start + 4 + struct.unpack_from("<I", record, start)[0]].decode()


def _records(file: BinaryIO, size: int) -> Iterator[tuple[int, bytes]]:
    while len(head := file.read(9)) == 9:
        kind, length = struct.unpack("<BQ", head)
        if not kind or length > size - file.tell():
            return
        record = file.read(length)
        if kind == CHUNK:
            (unpacked_size, checksum), compression = struct.unpack_from("<QI", record, 16), _text(record, 28)
            unpacked = decompress(record[40 + len(compression) :], compression, unpacked_size, checksum)
            yield from _records(io.BytesIO(unpacked), len(unpacked))
        else:
            yield kind, record


def read_messages(path: Path) -> Iterator[tuple[str, str, int, bytes]]:
    """The topic, type, time of recording and data of each message, up to the first that was not written whole."""
    types, channels = {0: ""}, {}
    with path.open("rb") as file, suppress(Exception):  # each compression has errors of its own
        file.seek(len(MAGIC))
        for kind, record in _records(file, path.stat().st_size):
            number = int.from_bytes(record[:2], "little")
            if kind == SCHEMA:
                types[number] = _text(record, 2)
            elif kind == CHANNEL:
                channels[number] = _text(record, 4), types[int.from_bytes(record[2:4], "little")]
            elif kind == MESSAGE:
                yield *channels[number], struct.unpack_from("<Q", record, 6)[0], record[22:]
