"""The key, the timestamp and the signature of MAVLink 2's message signing."""

import hashlib
import hmac
import re
import time
from pathlib import Path

KEY_BYTES = 32
SIGNATURE_BYTES = 6
LONGEST_FILE = 1024
EPOCH = 1420070400  # 1 January 2015
TICKS_A_SECOND = 100_000


def read_key(file: str) -> bytes:
    """From 64 hexadecimal digits, 32 raw bytes, or a passphrase. No error repeats the file's content."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise ValueError(f"signing_key_file {path} is not a file")
    with path.open("rb") as stream:
        content = stream.read(LONGEST_FILE + 1)
    text = _as_line(content)
    if text is None and len(content) == KEY_BYTES and any(content):
        return content
    if not text or len(content) > LONGEST_FILE:
        raise ValueError(f"signing_key_file {path} must hold 64 hexadecimal digits, 32 raw bytes, or one line of text")
    if digits := re.fullmatch(r"(?:0x)?([0-9a-fA-F]{56,72})", text):
        if len(digits[1]) != 2 * KEY_BYTES:
            raise ValueError(f"signing_key_file {path} holds {len(digits[1])} hexadecimal digits, and a key has 64")
        return bytes.fromhex(digits[1])
    if len(content) == KEY_BYTES and content == text.encode():
        raise ValueError(
            f"signing_key_file {path} holds 32 characters, which may be a raw key or a passphrase. "
            "Write a key in hexadecimal, or end a passphrase with a line break"
        )
    return hashlib.sha256(text.encode()).digest()


def _as_line(content: bytes) -> str | None:
    try:
        text = content.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        return None
    return text if text.isprintable() else None


def timestamp_now() -> int:
    return int((time.time() - EPOCH) * TICKS_A_SECOND)


def is_signed_with(key: bytes, packet: bytearray) -> bool:
    signature = hashlib.sha256(key + packet[:-SIGNATURE_BYTES]).digest()[:SIGNATURE_BYTES]
    return hmac.compare_digest(signature, packet[-SIGNATURE_BYTES:])
