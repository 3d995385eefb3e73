"""The tracker's services, called without waiting for them."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from siamhsft_ros.mavlink.picks import Answer
from siamhsft_ros.mavlink.target import SeenFrame
from siamhsft_ros.srv import SetTarget, SetTargetPoint


class RosTrackerClient:
    def __init__(self, node: Node, tracker: str) -> None:
        self._box = node.create_client(SetTarget, f"{tracker}/set_target")
        self._point = node.create_client(SetTargetPoint, f"{tracker}/set_target_point")
        self._clear = node.create_client(Trigger, f"{tracker}/clear_target")

    def is_ready(self) -> bool:
        return all(client.service_is_ready() for client in (self._box, self._point, self._clear))

    def select(self, pick: Sequence[float], frame: SeenFrame, answer: Answer) -> None:
        client: Any = self._point if len(pick) == 2 else self._box
        fields = dict(zip(("x", "y", "width", "height"), pick, strict=False))
        self._call(client, client.srv_type.Request(stamp=frame.handle, **fields), answer)

    def clear(self, answer: Answer) -> None:
        self._call(self._clear, Trigger.Request(), answer)

    @staticmethod
    def _call(client: Any, request: Any, answer: Answer) -> None:
        def pass_on(call: Any) -> None:
            response = call.result()
            # A success is worth words only where a warning follows it.
            text = response.message.partition(", but ")[2] if response.success else response.message
            answer(response.success, text, time.monotonic())

        client.call_async(request).add_done_callback(pass_on)
