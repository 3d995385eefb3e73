"""A number that another node's parameter holds, so that users set it in one place."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from siamhsft_ros.nodes.adapters.runtime import STEADY_CLOCK


class RemoteParameter:
    """Asks each second, since the other node may start late, restart, or have the value changed."""

    def __init__(self, node: Node, other: str, name: str, on_value: Callable[[float], None]) -> None:
        self._client = node.create_client(GetParameters, f"{other}/get_parameters")
        self._request, self._on_value = GetParameters.Request(names=[name]), on_value
        self._call: Any = None
        node.create_timer(1.0, self._ask, clock=STEADY_CLOCK)

    def _ask(self) -> None:
        if self._call and not self._call.done():
            self._client.remove_pending_request(self._call)
        self._call = self._client.call_async(self._request)
        self._call.add_done_callback(self._pass_on)

    def _pass_on(self, call: Any) -> None:
        for value in call.result().values:
            self._on_value(float(value.double_value or value.integer_value))
