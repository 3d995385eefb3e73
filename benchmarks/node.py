"""Times the installed node from another process: ./dev run python benchmarks/node.py [--soak FRAMES]"""

import argparse
import multiprocessing
import random
import re
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CompressedImage, Image
from siamhsft_ros.msg import TrackerStatus
from std_msgs.msg import Header
from tqdm import tqdm
from vision_msgs.msg import Detection2D

from siamhsft_ros.core.specs import DEFAULT_MODEL
from siamhsft_ros.core.tables import format_table
from siamhsft_ros.nodes.adapters.images import to_compressed_image, to_image
from siamhsft_ros.nodes.adapters.runtime import keep_freed_memory
from siamhsft_ros.nodes.harness.remote import Remote, running
from siamhsft_ros.simulation.scene import AerialScene

ROUNDS, FRAMES_PER_ROUND = 6, 60


def serve_in_background(role, kind):
    """A node that answers each frame at once, or one that only receives overlays."""
    keep_freed_memory()
    rclpy.init()
    node = rclpy.create_node(role, namespace="/bench")
    if role == "echo":
        answers = node.create_publisher(Detection2D, "echo/detection", 10)
        node.create_subscription(kind, "echo/image", lambda image: answers.publish(Detection2D(header=image.header)), 1)
    else:
        node.create_subscription(Image, "siamhsft_tracker/overlay", lambda _: None, 1, raw=True)
    rclpy.spin(node)


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def footage(size):
    """Frames and boxes of a short drive, there and back again."""
    scene = AerialScene(size)
    return [scene.render(n / 30, scene.target_position(0)) for n in [*range(15), *range(15, 0, -1)]]


class Channel:
    """An image topic, and the topic on which its answers come."""

    def __init__(self, remote, kind, image_topic, answer_kind, answer_topic):
        self.remote, self.answers = remote, remote.collect(answer_kind, answer_topic, 1)
        self.sent = 0
        self.publisher = remote.create_publisher(kind, image_topic, 1)
        remote.wait_for(self.publisher.get_subscription_count, image_topic)
        remote.pause(1)

    def publish(self, message):
        self.sent += 1  # each channel has its own time, which stands still while the other has its turn
        message.header.stamp = Time(sec=10 + self.sent // 30, nanosec=self.sent % 30 * 10**9 // 30)
        self.publisher.publish(message)

    def round_trip(self, message):
        started = time.perf_counter()
        self.publish(message)
        self.remote.wait_for(lambda: self.answers and self.answers[0].header == message.header, "an answer", 10)
        return 1000 * (time.perf_counter() - started)


def latency_row(model, size, kind):
    remote, frames = Remote("/bench"), footage(size)
    messages = [(to_image if kind is Image else to_compressed_image)(frame, Header()) for frame, _ in frames]
    helpers = [
        multiprocessing.Process(target=serve_in_background, args=(r, kind), daemon=True) for r in ("echo", "viewer")
    ]
    for helper in helpers:
        helper.start()
    with running(
        "tracker_node", "/bench", subprocess.DEVNULL, model=model, image_topic="image", stall_seconds=60
    ) as process:
        statuses = remote.collect(TrackerStatus, "siamhsft_tracker/status")
        ours = Channel(remote, kind, "image", Detection2D, "siamhsft_tracker/detection")
        echo = Channel(remote, kind, "echo/image", Detection2D, "echo/detection")
        ours.publish(messages[0])
        remote.wait_for(lambda: statuses, "a status")
        remote.set_target(frames[0][1])
        times = {ours: [], echo: []}
        for channel in [ours, echo] * (ROUNDS + 2):
            for number in range(FRAMES_PER_ROUND):
                times[channel].append(channel.round_trip(messages[number % len(messages)]))
                remote.pause(1 / 30 - times[channel][-1] / 1000)
        settled = np.s_[2 * FRAMES_PER_ROUND :]  # once the history is full
        update = np.percentile([1000 * status.tracking_time for status in statuses][settled], [50, 99])
        whole, idle = (np.percentile(times[channel][settled], [50, 99]) for channel in (ours, echo))
        memory = resident_megabytes(process)
        ours.answers = remote.collect(TrackerStatus, "siamhsft_tracker/status", 1)  # a flood may lose the target
        remote.pause(1)
        for number in range(200):
            ours.publish(messages[number % len(messages)])
        after_flood = ours.round_trip(messages[200 % len(messages)])
    for helper in helpers:
        helper.kill()
    remote.destroy_node()
    pairs = ("{:.2f} / {:.2f}".format(*pair) for pair in (whole, update, idle, whole / (update + idle)))
    return [f"{size[1]}p {kind.__name__}", *pairs, f"{after_flood:.1f}", f"{memory:.0f}"]


def start_up(model):
    started = time.perf_counter()
    with running("tracker_node", "/bench", subprocess.PIPE, model=model, device="cpu") as process:
        next(line for line in process.stderr if b"Ready" in line)
        return time.perf_counter() - started, resident_megabytes(process)


def soak(model, count):
    remote, frames, rng, rows, times = Remote("/bench"), footage((640, 480)), random.Random(0), [], []
    messages = [to_image(frame, Header()) for frame, _ in frames]
    odd_ones = [to_image(pixels, Header()) for pixels in (frames[0][0] * 0, cv2.resize(frames[0][0], (321, 243)))]
    malformed = Image(width=640, height=480, step=7, encoding="bgr8")
    with running(
        "tracker_node", "/bench", subprocess.DEVNULL, model=model, image_topic="image", history_megabytes=50
    ) as process:
        remote.watched.append(process)
        channel = Channel(remote, Image, "image", TrackerStatus, "siamhsft_tracker/status")
        for number in tqdm(range(count), unit="frame", disable=None):
            times.append(channel.round_trip(messages[number % len(messages)]))
            chance = rng.random()
            if chance < 0.004:
                remote.set_target(frames[number % len(frames)][1], label=f"car {number}")
            elif chance < 0.006:
                remote.set_target([rng.uniform(-100, 700) for _ in range(4)], rng.choice([Time(), Time(sec=1)]))
            elif chance < 0.02:
                channel.round_trip(rng.choice(odd_ones))
            elif chance < 0.03:
                channel.publisher.publish(malformed)
            if len(times) == count // 5:
                p50, p99 = np.percentile(times, [50, 99])
                rows.append([str(number + 1), f"{p50:.2f} / {p99:.2f}", f"{resident_megabytes(process):.0f}"])
                times.clear()
    print(format_table(["Frames", "Round trip, ms, p50 / p99", "MB"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=int, metavar="FRAMES", help="run this many frames with faults instead")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    multiprocessing.set_start_method("spawn")
    keep_freed_memory()
    rclpy.init()
    if arguments.soak:
        soak(arguments.model, arguments.soak)
        return
    seconds, megabytes = np.median([start_up(arguments.model) for _ in range(5)], 0)
    print(f"Start to ready: {seconds:.2f} s, with {megabytes:.0f} MB resident\n")
    cases = [((1280, 720), Image), ((1920, 1080), Image), ((1920, 1080), CompressedImage)]
    heading = ["ms, p50 / p99", "Image to detection", "update", "Idle node", "Ratio", "After a flood", "MB"]
    print(
        format_table(heading, [latency_row(arguments.model, *case) for case in tqdm(cases, disable=None, leave=False)])
    )


if __name__ == "__main__":
    main()
