"""The media files of a folder, in order."""

import re
from pathlib import Path

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v"}
BAG_SUFFIXES = {".mcap", ".db3"}


def has_decimals(files: list[Path]) -> bool:
    """Numbers are printed to a fixed width, or without zeros at the end. So 1.9 beside 1.10 is a counter."""
    if any(re.search(r"\d\.\d+\.\d", file.stem) for file in files):  # a date
        return False
    fractions = [digits for file in files for digits in re.findall(r"\d\.(\d+)", file.stem)[-1:]]
    return len(set(map(len, fractions))) == 1 or not any(re.fullmatch(r"[1-9]\d*0", digits) for digits in fractions)


def list_files(folder: Path, suffixes: set[str]) -> list[Path]:
    """In natural order: 2.jpg before 10.jpg, and 0.15.jpg before 0.2.jpg. Hidden files are left out."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    number = re.compile(r"(\d+)(?:\.(\d+))?" if has_decimals(files) else r"(\d+)()")

    def padded(found: re.Match[str]) -> str:
        return found[1].zfill(20) + (found[2] or "").ljust(20, "0")

    return sorted(files, key=lambda path: (number.sub(padded, path.name), path.name))


def list_images(folder: Path) -> list[Path]:
    return list_files(folder, IMAGE_SUFFIXES)
