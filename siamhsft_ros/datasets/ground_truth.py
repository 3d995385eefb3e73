"""Box files: one x, y, w, h a line."""

import re
from pathlib import Path

import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.files import replacing

FIELD = re.compile(r'[^,;\s"]+')
HEADING = re.compile(r"(x|left) (y|top) w(idth)? h(eight)?")  # any other may mean corners or centres


def _read_lines(path: Path) -> list[str]:
    """Comments and a spreadsheet's hint at the separator become empty lines."""
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    return ["" if line.lstrip().startswith(("#", "sep=")) else line for line in lines]


def read_words(path: Path) -> list[str]:
    return [word for line in _read_lines(path) for word in FIELD.findall(line)]


def _read_rows(path: Path) -> list[tuple[int, list[float]]]:
    """The numbers on each line that has any, with its line number."""
    rows: list[tuple[int, list[float]]] = []
    for number, line in enumerate(_read_lines(path), 1):
        if fields := FIELD.findall(line):
            try:
                rows.append((number, [float(field) for field in fields]))
            except ValueError:
                if rows or not HEADING.fullmatch(" ".join(fields).lower()):
                    raise ValueError(f"{path}, line {number}: expected numbers in UTF-8, found {line[:60]!r}") from None
    return rows


def read_numbers(path: Path) -> list[float]:
    return [value for _, row in _read_rows(path) for value in row]


def read_boxes(path: Path) -> Array:
    """(frames, 4). A box with a NaN or without area means that the target is not visible."""
    rows = _read_rows(path)
    if not rows:
        raise ValueError(f"{path} holds no boxes")
    for number, row in rows:
        if len(row) != 4:
            raise ValueError(
                f"{path}, line {number}: expected x, y, w, h with decimal points, found {len(row)} numbers"
            )
    boxes = np.array([row for _, row in rows])
    boxes[~(np.isfinite(boxes).all(1) & (boxes[:, 2:] > 0).all(1))] = np.nan
    return boxes


def read_visible_boxes(path: Path) -> Array:
    """Also obeys the flags that LaSOT and GOT-10k keep beside the boxes."""
    boxes = read_boxes(path)
    for name in ("full_occlusion.txt", "out_of_view.txt", "absence.label"):
        if (flags := path.with_name(name)).exists():
            boxes[np.flatnonzero(read_numbers(flags)[: len(boxes)])] = np.nan
    return boxes


def write_boxes(path: Path, boxes: Array) -> None:
    with replacing(path) as scratch:
        np.savetxt(scratch, boxes, "%.3f", ",")
