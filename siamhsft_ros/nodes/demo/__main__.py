"""./dev demo: a camera, the tracker and the console as real nodes, with a target chosen by service call."""

import argparse
import math
import signal
import socket
import sys
import time
from collections import deque
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions
from vision_msgs.msg import Detection2D

from siamhsft_ros.core.boxes import Centred, iou, to_centred, to_top_left
from siamhsft_ros.core.result import State
from siamhsft_ros.msg import TrackerStatus
from siamhsft_ros.nodes.adapters.runtime import TRACKER_NAME, to_seconds
from siamhsft_ros.nodes.console_node import ConsoleParameters
from siamhsft_ros.nodes.harness.remote import Remote, running
from siamhsft_ros.nodes.simulator_node import SIMULATOR_NAME

SETTLING_SECONDS = 1.5  # for the gimbal, after the target is chosen or comes out of cover
KEPT = 20_000  # messages; about the last ten minutes


def _centred_box(detection: Detection2D) -> Centred:
    box = detection.bbox
    return Centred(np.array([box.center.position.x, box.center.position.y, box.size_x, box.size_y]))


def _judge_scene(statuses: list[TrackerStatus], truths: deque[Detection2D]) -> bool:
    by_stamp = {to_seconds(truth.header.stamp): truth for truth in truths}
    held, central, in_view_since = [], [], to_seconds(statuses[0].header.stamp)
    for status in statuses:
        if (truth := by_stamp.get(stamp := to_seconds(status.header.stamp))) is None:
            continue
        if truth.results[0].hypothesis.score < 1:
            in_view_since = stamp
            continue
        actual, size = _centred_box(truth), np.array([status.image_width, status.image_height])
        overlap = iou(to_centred([status.x, status.y, status.width, status.height]), actual)
        held.append(bool(status.state == State.TRACKING and overlap > 0.5))
        if stamp - in_view_since > SETTLING_SECONDS:
            central.append(bool((np.abs(actual[:2] / size - 0.5) < 0.1).all()))
    print(f"The box was on the car in {sum(held)} of the {len(held)} frames that showed it whole.")
    print(f"Once settled, the gimbal kept it in the central fifth in {sum(central)} of {len(central)} frames.")
    return bool(held) and sum(held) >= 0.9 * len(held) and sum(central) >= 0.9 * len(central)


def _judge_video(statuses: list[TrackerStatus]) -> bool:
    tracked = sum(status.state == State.TRACKING for status in statuses)
    print(f"TRACKING in {tracked} of {len(statuses)} frames.")
    return tracked >= 0.7 * len(statuses)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", ConsoleParameters().port))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _run(arguments: argparse.Namespace, stack: ExitStack) -> bool:
    remote, port = Remote("/"), _free_port()
    statuses = remote.collect(TrackerStatus, f"{TRACKER_NAME}/status", KEPT)
    truths = remote.collect(Detection2D, f"{SIMULATOR_NAME}/truth", KEPT)
    nodes: dict[str, dict[str, Any]] = {"tracker_node": {}, "console_node": {"port": port}}
    if arguments.video:
        nodes["video_node"] = {"video": arguments.video, "loop": False, "hold_seconds": 2.0}
    else:
        nodes |= {"simulator_node": {}, "gimbal_node": {}}
    remote.watched = [stack.enter_context(running(name, "/", **parameters)) for name, parameters in nodes.items()]
    seen = remote.wait_for(lambda: statuses and statuses[-1].header.stamp, "the first frame")
    if arguments.video:
        answer = remote.set_target(arguments.box, seen)
    else:
        truth = remote.wait_for(
            lambda: next((t for t in truths if t.header.stamp == statuses[-1].header.stamp), None), "the scene"
        )
        answer = remote.set_target(tuple(to_top_left(_centred_box(truth))), truth.header.stamp, "red car")
    if not answer.success:
        raise ValueError(answer.message)

    print(f"\nWatch at http://127.0.0.1:{port}/ and drag a box to pick another target. Ctrl-C ends the demo.\n")
    end = time.monotonic() + arguments.seconds
    with suppress(KeyboardInterrupt):
        while (left := end - time.monotonic()) > 0 and not (arguments.video and statuses[-1].stalled):
            remote.pause(min(left, 1))
            now = statuses[-1]
            box = f"{now.x:4.0f} {now.y:4.0f} {now.width:3.0f} x {now.height:3.0f}"
            pace = f"{now.frame_rate:4.1f} fps, {1000 * now.processing_time:.1f} ms"
            print(f"{State(now.state).name:8}  score {now.score:.2f}  box {box}  {pace}", flush=True)
    ours = [status for status in statuses if status.id == answer.id and not status.stalled]
    return bool(ours) and (_judge_video(ours) if arguments.video else _judge_scene(ours, truths))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description="Tracks a target over real ROS topics.")
    parser.add_argument("--seconds", type=float, default=math.inf, help="end then; exit 0 only if it was followed")
    parser.add_argument("--video", help="play this file once, in place of the generated scene")
    parser.add_argument("--box", type=float, nargs=4, metavar=("X", "Y", "W", "H"), help="in the video's first frame")
    arguments = parser.parse_args()
    if bool(arguments.video) != bool(arguments.box):
        parser.error("--video and --box go together")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with ExitStack() as stack:
            followed = _run(arguments, stack)
    except (ValueError, OSError) as error:
        print(f"siamhsft: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if math.isinf(arguments.seconds):
        return 0
    print("The target was followed." if followed else "The target was NOT followed.")
    return 0 if followed else 1


if __name__ == "__main__":
    raise SystemExit(main())
