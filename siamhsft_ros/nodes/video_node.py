"""Plays a video file, a folder of pictures or a camera on an image topic."""

from collections.abc import Iterator
from pathlib import Path

import cv2
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.core.schema import Schema
from siamhsft_ros.media.footage import Footage
from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.adapters.runtime import DEFAULT_IMAGE_TOPIC, STEADY_CLOCK, declare_parameters, run_node


class VideoParameters(Schema):
    model_config = {"coerce_numbers_to_str": True}  # video:=0

    video: str = Field(description="A video file, a folder of pictures, or a camera's number or /dev/video device.")
    image_topic: str = Field(DEFAULT_IMAGE_TOPIC, description="Where to publish.")
    frame_id: str = Field("camera_optical_frame", description="The frame_id of the images.")
    fps: float = Field(0.0, ge=0, le=1000, description="Frames per second; 0 means the source's own rate.")
    loop: bool = Field(True, description="Start a file again when it ends.")
    hold_seconds: float = Field(
        0.0, ge=0, le=3600, description="Repeat the first frame this long once somebody listens, to allow picking."
    )


def _camera_frames(camera: cv2.VideoCapture) -> Iterator[Array]:
    while (frame := camera.read()[1]) is not None:
        yield frame
    raise ValueError("the camera stopped delivering frames")


class VideoNode(Node):
    def __init__(self) -> None:
        super().__init__("siamhsft_video")
        self._options = options = declare_parameters(self, VideoParameters)
        self._publisher = self.create_publisher(Image, options.image_topic, 1)
        if options.video.isdigit() or options.video.startswith("/dev/"):
            camera = (
                cv2.VideoCapture(int(options.video)) if options.video.isdigit() else cv2.VideoCapture(options.video)
            )
            if not camera.isOpened():
                raise ValueError(f"camera {options.video} cannot be opened")
            camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)
            # Reading waits for the camera, which so sets the pace and never queues.
            self._frames, fps = _camera_frames(camera), options.fps or 1000
        else:
            footage = Footage(Path(options.video).expanduser())
            fps = options.fps or footage.fps or ASSUMED_FPS
            self._frames = self._file_frames(footage, round(options.hold_seconds * fps))
        self._timer = self.create_timer(1 / fps, self._publish, clock=STEADY_CLOCK)
        self.get_logger().info(f"Playing {options.video} on {self._publisher.topic_name}")

    def _file_frames(self, footage: Footage, repeats: int) -> Iterator[Array]:
        first = next(footage.frames())
        while repeats > 0:
            repeats -= bool(self._publisher.get_subscription_count())
            yield first
        yield from footage.frames()
        while self._options.loop:
            yield from footage.frames()

    def _publish(self) -> None:
        try:
            frame = next(self._frames)
        except (StopIteration, ValueError) as end:
            self.get_logger().warning(f"Playing has ended: {str(end) or 'the last frame was sent'}")
            self._timer.cancel()
            return
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._options.frame_id)
        self._publisher.publish(to_image(frame, header))


def main() -> int:
    return run_node(VideoNode)
