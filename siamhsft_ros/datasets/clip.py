"""What every reader gives. A still is a clip of one frame."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.media.pictures import read_image


@dataclass(eq=False)
class LabelledClip:
    picture: Callable[[int], Array]  # by frame
    name: str
    boxes: Array  # (objects, frames, 4), centred; NaN where the object is not seen
    categories: list[str]
    masks: dict[tuple[int, int], Callable[[], Array]] = field(default_factory=dict)  # by (object, frame)
    fps: float = ASSUMED_FPS  # of the labelled frames; 0 for views that are in no order
    family: str = ""  # shared by clips that may show the same object, and so are never set against each other


@dataclass(frozen=True)
class NumberedPictures:
    """Pictures named by a pattern, so that a data set of millions needs no list of them."""

    folder: Path
    pattern: str
    first: int

    def __post_init__(self) -> None:
        require(self.folder / self.pattern.format(self.first))

    def __call__(self, frame: int) -> Array:
        return read_image(self.folder / self.pattern.format(self.first + frame))


@dataclass(frozen=True)
class ListedPictures:
    files: list[Path]

    def __call__(self, frame: int) -> Array:
        return read_image(self.files[frame])


def require(path: Path) -> Path:
    """A half-unpacked data set should fail now, not hours into training."""
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing")
    return path
