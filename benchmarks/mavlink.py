"""Times the MAVLink node's acknowledgements over UDP: ./dev run python benchmarks/mavlink.py"""

import argparse
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import rclpy
from pymavlink.dialects.v20 import common as mav
from sensor_msgs.msg import Image
from tqdm import tqdm

from siamhsft_ros.core.tables import format_table
from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.adapters.runtime import keep_freed_memory
from siamhsft_ros.nodes.harness.remote import Remote, running
from siamhsft_ros.simulation.scene import AerialScene

FRAME_RATE = 30
CASES = ((1280, 720), 0.2), ((1280, 720), 1.0), ((1920, 1080), 0.2)  # the picture, and video_delay


class Station:
    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(30)
        self.url = f"udpout:127.0.0.1:{self.socket.getsockname()[1]}"
        self._mav = mav.MAVLink(SimpleNamespace(write=self.socket.send), 255, 190)

    def connect(self):
        self.socket.connect(self.socket.recvfrom(2000)[1])

    def command(self, number, *parameters):
        """The final result, and the milliseconds until it came."""
        started = time.perf_counter()
        self._mav.command_long_send(1, 100, number, 0, *(*parameters, *[0] * 7)[:7])
        while True:
            for answer in self._mav.parse_buffer(self.socket.recv(2000)) or []:
                if answer.get_type() == "COMMAND_ACK" and answer.result != mav.MAV_RESULT_IN_PROGRESS:
                    return answer.result, 1000 * (time.perf_counter() - started)


def film(remote, images, done):
    publisher, started = remote.create_publisher(Image, "image", 1), time.monotonic()
    for number in range(10**9):
        image = images[number % len(images)]
        image.header.stamp = remote.get_clock().now().to_msg()
        publisher.publish(image)
        if done.wait(started + (number + 1) / FRAME_RATE - time.monotonic()):
            break
    remote.destroy_publisher(publisher)


def measure(remote, size, delay, rounds):
    """The camera follows a car there and back, so the car stays in the middle of the picture."""
    scene, station, done = AerialScene(size), Station(), threading.Event()
    views = [scene.render(n / FRAME_RATE, scene.target_position(n / FRAME_RATE)) for n in range(15)]
    images = [to_image(pixels, Image().header) for pixels, _ in views]
    x, y, width, height = views[7][1] / np.tile(size, 2)
    commands = [
        (mav.MAV_CMD_CAMERA_TRACK_POINT, x + width / 2, y + height / 2),
        (mav.MAV_CMD_CAMERA_TRACK_RECTANGLE, x, y, x + width, y + height),
        (mav.MAV_CMD_CAMERA_STOP_TRACKING,),
    ]
    with (
        running("tracker_node", "/bench", subprocess.DEVNULL, image_topic="image", device="cpu"),
        running("mavlink_node", "/bench", subprocess.DEVNULL, url=station.url, video_delay=delay),
        ThreadPoolExecutor(1) as pool,
        station.socket,
    ):
        pool.submit(film, remote, [*images, *images[-2:0:-1]], done)
        try:
            station.connect()
            while station.command(*commands[1])[0] != mav.MAV_RESULT_ACCEPTED:
                time.sleep(0.5)
            time.sleep(delay + 0.5)
            times = []
            for number in tqdm(range(rounds * len(commands)), f"{size[1]}p, {delay:g} s", leave=False, disable=None):
                time.sleep(0.11)  # out of step with the frames
                result, milliseconds = station.command(*commands[number % len(commands)])
                assert result == mav.MAV_RESULT_ACCEPTED, result
                times.append(milliseconds)
        finally:
            done.set()
    cells = [f"{np.median(each):.0f} / {each.max():.0f}" for each in np.reshape(times, (rounds, -1)).T]
    return [f"{size[1]}p", f"{delay:g} s", *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30, help="of the three commands, for each case")
    rounds = parser.parse_args().rounds
    keep_freed_memory()
    rclpy.init()
    remote = Remote("/bench")
    rows = [measure(remote, size, delay, rounds) for size, delay in CASES]
    print("Milliseconds from command to final acknowledgement, median / slowest")
    print(format_table(["Picture", "video_delay", "Point", "Rectangle", "Stop"], rows))


if __name__ == "__main__":
    main()
