"""What the tracker says about a frame."""

from dataclasses import dataclass
from enum import IntEnum

from siamhsft_ros.core.boxes import Box


class State(IntEnum):
    IDLE = 0  # no target has been chosen
    TRACKING = 1  # the box is on the target
    COASTING = 2  # the target is not seen; its position is predicted
    LOST = 3  # the frame is being searched


@dataclass(frozen=True)
class Result:
    box: Box = (0.0, 0.0, 0.0, 0.0)  # x, y, width, height; the best guess when not tracking
    score: float = 0.0  # the chance that the box is on the chosen target
    state: State = State.IDLE
    velocity: tuple[float, float] = (0.0, 0.0)  # in the image, pixels per second
    warning: str = ""  # from `init` and `init_at`: why the pick is poor, if it is

    @property
    def centre(self) -> tuple[float, float]:
        x, y, width, height = self.box
        return x + width / 2, y + height / 2
