"""Markdown tables that also read well in a terminal."""

import re
from collections.abc import Sequence


def _as_text(cell: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in cell)
    return re.sub(r"([\\|<>`*\[\]])", r"\\\1", printable)


def format_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[_as_text(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
