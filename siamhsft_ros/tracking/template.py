"""What the network is asked to look for."""

import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.tracking.candidates import Candidate
from siamhsft_ros.tracking.tuning import APPEARANCE


class Template:
    """The operator's view, which stays for the whole track, and a running mean of recent ones."""

    def __init__(self, first: Candidate) -> None:
        self._first, self._recent, self._views = first.view, first.view, first.response.layout.views
        self.levels = self.first_levels = self._compose()

    def learn(self, seen: Candidate, gain: float = APPEARANCE.recent_view_gain) -> None:
        pairs = zip(self._recent, seen.view, strict=True)
        self._recent = [recent + gain * (level - recent) for recent, level in pairs]
        self.levels = self._compose()

    def _compose(self) -> list[Array]:
        return [
            np.concatenate([recent + APPEARANCE.first_view_share * (first - recent), recent][: self._views], 1)
            for first, recent in zip(self._first, self._recent, strict=True)
        ]
