"""Says when frames arrive but must not steer, because they are frozen or late."""

import time
from typing import Any

from rclpy.node import Node

from siamhsft_ros.guidance.liveness import AgeWatch, FreezeWatch
from siamhsft_ros.nodes.adapters.runtime import to_seconds
from siamhsft_ros.nodes.adapters.tracker_parameters import TrackerParameters


class FeedWatch:
    def __init__(self, node: Node, parameters: TrackerParameters) -> None:
        self._clock, self._options = node.get_clock(), parameters
        self._topic = node.resolve_topic_name(parameters.image_topic)
        self._freeze, self._lateness = FreezeWatch(), AgeWatch()
        self._frozen_seconds = 0.0

    def note(self, image: Any) -> None:
        self._frozen_seconds = self._freeze.frozen_seconds(image.data, time.monotonic())
        self._lateness.note(to_seconds(image.header.stamp), 1e-9 * self._clock.now().nanoseconds)

    def give_benefit_of_doubt(self) -> None:
        """For a new target. The picture of a noiseless simulation changes only once the gimbal moves."""
        self._freeze.changed_at, self._frozen_seconds = time.monotonic(), 0.0

    @property
    def age(self) -> float | None:
        return self._lateness.age

    @property
    def problem(self) -> str:
        """Of the last frame; empty while the feed is alive."""
        if 0 < self._options.frozen_seconds < (frozen := self._frozen_seconds):
            return f"The picture on {self._topic} is frozen: it has not changed for {frozen:.1f} s, so nothing steers"
        if 0 < self._options.max_frame_age < (age := self.age or 0):
            return (
                f"Frames on {self._topic} arrive late: they are {age:.1f} s old, so nothing steers. "
                "If it is the camera's clock that is behind, synchronise it, or raise max_frame_age"
            )
        return ""
