"""What the target is usually like, learnt slowly and only from frames that leave no doubt."""

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.colours import colours_of

SURE_SCORE = 0.65
SURE_DROP = 0.08  # a score further under the usual one suggests that something hides the target
SCORE_RATE = 0.03
SIZE_RATE = 0.05


def _colours_inside(frame: Frame, box: Array) -> Array:
    return colours_of(frame.crop(box * (1, 1, 0.7, 0.7), 16))


class Profile:
    def __init__(self, frame: Frame, box: Array) -> None:
        self.size = box[2:]
        self.score = 0.85  # what the network gives a target that it is sure of
        self._first_colours = self._recent_colours = _colours_inside(frame, box)

    @property
    def colours(self) -> Array:
        return (self._first_colours + self._recent_colours) / 2

    def is_sure(self, score: float) -> bool:
        return score > max(SURE_SCORE, self.score - SURE_DROP)

    def learn_colours(self, frame: Frame, box: Array) -> None:
        self._recent_colours = 0.8 * self._recent_colours + 0.2 * _colours_inside(frame, box)

    def learn(self, box: Array, score: float) -> None:
        if self.is_sure(score):
            self.size = self.size + SIZE_RATE * (box[2:] - self.size)
        self.score += SCORE_RATE * (score - self.score)
