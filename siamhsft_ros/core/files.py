"""Writing files without losing what was there."""

import errno
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

WRITE_ERRORS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EPIPE)  # these come without a file's name


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor such as /dev/stdout: it is written to, and cannot be replaced."""
    if not path.exists() or path.is_dir():
        return False
    while path.is_symlink():
        if path.parent.resolve().is_relative_to("/proc"):
            return True
        path = path.parent / path.readlink()
    return not path.is_file()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path. Its content reaches `path`, or what that leads to, only once it is written whole."""
    if is_stream(path):
        with tempfile.TemporaryDirectory() as folder, _naming(path):
            yield (scratch := Path(folder, path.name))
            with scratch.open("rb") as source, path.open("ab") as sink:
                shutil.copyfileobj(source, sink)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}{path.suffix}")
    with _naming(path, scratch):
        if os.path.lexists(target):
            os.close(os.open(target, os.O_WRONLY))  # a folder or a protected file is refused before the work
        try:
            scratch.touch()
            mode = (target if target.exists() else scratch).stat().st_mode
            scratch.chmod(mode)
            yield scratch
            scratch.chmod(mode)  # some writers make the file anew, and private
            _commit(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)


def _commit(scratch: Path, target: Path) -> None:
    with scratch.open("rb") as source:
        os.fsync(source.fileno())  # or a power cut could leave an empty file under the old name
        if not target.exists() or target.stat().st_nlink == 1:
            os.replace(scratch, target)
            return
        with target.open("r+b") as sink:  # renaming would part it from its other names
            os.posix_fallocate(sink.fileno(), 0, max(scratch.stat().st_size, 1))
            shutil.copyfileobj(source, sink)
            sink.truncate()


@contextmanager
def _naming(path: Path, scratch: Path | None = None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if str(error.filename) == str(scratch) if error.filename else error.errno in WRITE_ERRORS:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextmanager
def writing_lines(path: Path) -> Iterator[TextIO]:
    """As `replacing`, but a pipe gets each line at once."""
    if is_stream(path):
        with _naming(path), path.open("a", 1, "utf-8", newline="") as text:
            yield text
    else:
        with replacing(path) as scratch, scratch.open("w", 1, "utf-8", newline="") as text:
            yield text


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise ValueError(f"{output} is an input; choose another output")
