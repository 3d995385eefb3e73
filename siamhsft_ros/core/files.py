"""Writing files without losing what was there."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` only once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise ValueError(f"{output} is an input; choose another output")
