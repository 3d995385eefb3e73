"""Stream addresses, which may hold passwords."""

import os
import re
from urllib.parse import quote

SCHEMES = ("rtsp", "rtsps", "rtp", "udp", "tcp", "http", "https", "srt", "rtmp")
MASK = "***"
# Cameras also take passwords in the query, or in a path such as /user=admin_password=secret.
_SECRET_TAIL = re.compile(r"\?|(pass|pw|token|key|secret|auth)\w*=", re.IGNORECASE)


def resolve_source(text: str) -> str:
    """`env:NAME` stands for that variable, which keeps a password off the command line."""
    if text.startswith("env:"):
        if not (name := text.removeprefix("env:")).isidentifier():
            raise ValueError("env: must be followed by the name of a variable")
        if not (text := os.environ.get(name, "")):
            raise ValueError(f"the environment variable {name} is not set")
    if re.search(r"src\b.*!.*sink\b", text):
        raise ValueError("a GStreamer pipeline cannot be played directly; docs/cameras.md shows how to connect one")
    return text.strip() if is_address(text) else text


def is_address(text: str) -> bool:
    """Also a mistyped one, lest its password be printed as the name of a missing file."""
    return bool(re.search(r"\w:/|:.*@", text)) and not os.path.exists(text)


def masked(text: str) -> str:
    """Fit for logs. Where it is unclear which part is secret, more is hidden."""
    if not is_address(text):
        return text
    scheme = found[0] if (found := re.match(r"\w+://", text)) else ""
    rest = text.removeprefix(scheme)
    tail, at = _SECRET_TAIL.search(rest), rest.rfind("@")
    if tail and tail.start() < at:
        return scheme + MASK
    shown = rest[: tail.end()] + MASK if tail else rest
    return scheme + (MASK + shown[at:] if at > 0 else shown)


def for_ffmpeg(address: str) -> str:
    """Checks the address, and escapes a password that was typed as it is."""
    scheme, _, rest = address.partition("://")
    if scheme.lower() not in SCHEMES or not rest:
        raise ValueError(
            f"{masked(address)} is neither a file nor an address that starts with {'://, '.join(SCHEMES)}://"
        )
    login = re.fullmatch(r"([^:/?\[]*):(?!\d+/)(.*)@([^@]*)", rest)
    if login:
        rest = f"{quote(login[1], safe='%')}:{quote(login[2], safe='%')}@{login[3]}"
    return f"{scheme.lower()}://{rest}"
