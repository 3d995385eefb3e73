"""Time steps from stamps that cannot always be trusted."""

from siamhsft_ros.core.frame import ASSUMED_FPS

SHORTEST_STEP = 1e-4  # seconds; a stamp that advances by less has repeated
RATE_GAIN = 0.3  # how fast the usual step follows the measured ones
GAP = 3.0  # usual steps, from which a step is a gap


class Clock:
    """A stamp that is missing, zero, repeats or jumps back counts as a usual step.

    So does the jump forward by which such a glitch ends.
    """

    def __init__(self, stamp: float | None) -> None:
        self.usual_step = self.step = 1 / ASSUMED_FPS
        self.elapsed = 0.0
        self._stamp = stamp
        self._origin_before_glitch: float | None = None  # the stamp at which `elapsed` was 0, by the earlier stamps

    def tick(self, stamp: float | None) -> None:
        step = stamp - self._stamp if stamp and self._stamp is not None else 0.0
        if step < 0 and self._stamp is not None:
            self._origin_before_glitch = self._stamp - self.elapsed
        elif stamp and step > GAP * self.usual_step and self._origin_before_glitch is not None:
            resumed = stamp - self._origin_before_glitch - self.elapsed
            if -GAP * self.usual_step < resumed < step:
                step, self._origin_before_glitch = resumed, None
        self.step = step if step > SHORTEST_STEP else self.usual_step
        self.usual_step += RATE_GAIN * (min(self.step, GAP * self.usual_step) - self.usual_step)
        self.elapsed += self.step
        self._stamp = stamp or (None if self._stamp is None else self._stamp + self.step)
