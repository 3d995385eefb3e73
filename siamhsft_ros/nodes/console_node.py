"""Connects the operator's page to a tracker."""

import asyncio
import socket
import time
from collections import deque
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from urllib.parse import quote

from builtin_interfaces.msg import Time
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from siamhsft_ros.console.access import Access
from siamhsft_ros.console.server import Command, ConsoleServer
from siamhsft_ros.core.result import State
from siamhsft_ros.core.schema import Schema
from siamhsft_ros.msg import TrackerStatus
from siamhsft_ros.nodes.adapters.runtime import OUTPUT_DEPTH, STEADY_CLOCK, TRACKER_NAME, declare_parameters, run_node
from siamhsft_ros.srv import SetTarget

ANSWER_SECONDS = 3.0


class ConsoleParameters(Schema):
    tracker: str = Field(TRACKER_NAME, description="The tracker node to operate.")
    host: str = Field("127.0.0.1", description="The address to listen on. Any but loopback needs the token.")
    port: int = Field(8080, ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    token_file: str = Field("", description="A file that holds the token. Without one, a token is made and printed.")
    host_names: str = Field("", description="Further host names by which the page may be opened, between commas.")


class ConsoleNode(Node):
    def __init__(self) -> None:
        super().__init__("siamhsft_console")
        options = declare_parameters(self, ConsoleParameters)
        self._tracker = options.tracker
        self._statuses: deque[TrackerStatus] = deque([TrackerStatus()], maxlen=30)
        self._status_time: float | None = None
        self._picture: tuple[dict[str, Any] | None, bytes, float] = None, b"", 0.0
        self._pictures: Any = None
        self._set_target = self.create_client(SetTarget, f"{self._tracker}/set_target")
        self._clear_target = self.create_client(Trigger, f"{self._tracker}/clear_target")
        self.create_subscription(TrackerStatus, f"{self._tracker}/status", self._on_status, OUTPUT_DEPTH)
        self.create_timer(0.1, self._watch_only_with_viewers, clock=STEADY_CLOCK)

        # The token is no parameter and is not logged: both would publish it to the whole ROS network.
        token = Path(options.token_file).expanduser().read_text("utf-8-sig").strip() if options.token_file else ""
        access = Access(options.host, token, options.host_names.replace(",", " ").split())
        self._server = ConsoleServer(self, access, options.host, options.port)
        host = socket.gethostname() if options.host in ("", "0.0.0.0", "::") else options.host
        secret = f"#token={quote(access.token)}" if access.token and not token else ""
        print(f"The console is at http://{host}:{self._server.port}/{secret}", flush=True)

    def destroy_node(self) -> None:
        self._server.close()
        super().destroy_node()

    def _watch_only_with_viewers(self) -> None:
        """The tracker draws no overlays while nobody subscribes."""
        if self._server.viewers and self._pictures is None:
            topic = f"{self._tracker}/overlay/compressed"
            self._pictures = self.create_subscription(CompressedImage, topic, self._on_picture, 1)
        elif not self._server.viewers and self._pictures is not None:
            self.destroy_subscription(self._pictures)
            self._pictures, self._picture = None, (None, b"", 0.0)

    def _on_status(self, status: TrackerStatus) -> None:
        self._statuses.append(status)
        self._status_time = time.monotonic()

    def _on_picture(self, picture: CompressedImage) -> None:
        stamp = picture.header.stamp
        status = next((s for s in reversed(self._statuses) if s.header.stamp == stamp), None)
        tracked = status and status.state == State.TRACKING
        box = [status.x, status.y, status.width, status.height] if status and tracked else None
        self._picture = {"stamp": [stamp.sec, stamp.nanosec], "box": box}, bytes(picture.data), time.monotonic()
        self._server.announce_frame()

    def snapshot(self) -> tuple[dict[str, Any], bytes]:
        status, (frame, jpeg, picture_time), now = self._statuses[-1], self._picture, time.monotonic()
        names = ("id", "label", "score", "stalled", "frame_rate", "processing_time", "frames_dropped")
        return {
            **{name: getattr(status, name) for name in names},
            "state": State(status.state).name,
            "status_age": None if self._status_time is None else now - self._status_time,
            "picture_age": now - picture_time if jpeg else None,
            "frame": frame,
        }, jpeg

    async def obey(self, command: Command) -> dict[str, Any]:
        client, request = self._clear_target, Trigger.Request()
        if command.type == "select":
            client, request = self._set_target, SetTarget.Request(label=command.label)
            request.x, request.y, request.width, request.height = map(float, command.box)
            request.stamp = Time(sec=command.stamp[0], nanosec=command.stamp[1])
        if not client.service_is_ready():
            return {"success": False, "message": "the tracker is not running"}
        answer: Future[Any] = Future()
        call = client.call_async(request)
        answer.set_running_or_notify_cancel()  # so that a time-out cannot cancel it under the ROS thread
        call.add_done_callback(lambda done: answer.set_result(done.result()))
        try:
            response = await asyncio.wait_for(asyncio.wrap_future(answer), ANSWER_SECONDS)
        except asyncio.TimeoutError:
            client.remove_pending_request(call)
            return {"success": False, "message": "the tracker does not answer"}
        return {"success": response.success, "message": response.message}


def main() -> int:
    return run_node(ConsoleNode)
