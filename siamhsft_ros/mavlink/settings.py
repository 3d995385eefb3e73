"""What a user sets. This file loads without pymavlink."""

import math
from typing import Literal

from pydantic import Field, model_validator

from siamhsft_ros.core.schema import Schema


class Setup(Schema):
    """Fixed at start-up."""

    url: str = Field(
        "", description="udpin:HOST:PORT, udpout:, udpbcast:, tcp:, tcpin:, or /dev/DEVICE,BAUD. Empty means no link."
    )
    system_id: int = Field(1, ge=1, le=255, description="The vehicle's system id, which the camera shares.")
    component_id: int = Field(100, ge=7, le=255, description="The camera's component id; stations look at 100 to 105.")
    signing_key_file: str = Field("", description="A file with the signing key. Unsigned messages are then refused.")
    announce_capture: bool = Field(
        True, description="Claim to take photos, without which many QGroundControl versions hide the tracking button."
    )
    stream_uri: str = Field("", description="Where the station finds the video: rtsp://HOST/PATH or udp://HOST:PORT.")
    video_url: str = Field("", description="Send the picture as H.264 to udp://HOST:PORT (RTP) or rtsp://HOST/PATH.")
    video_width: int = Field(1280, ge=64, le=4096, description="Pixels. A wider picture is scaled down for video_url.")
    video_bitrate: int = Field(2000, ge=50, le=50000, description="Kilobits per second, for video_url.")
    mount: Literal["gimbal", "fixed", "none"] = Field(
        "gimbal", description="What carries the camera: gimbal, or fixed for the airframe. none publishes no pose."
    )
    mount_roll: float = Field(0.0, ge=-math.tau, le=math.tau, description="Radians on that mount, right side down.")
    mount_pitch: float = Field(0.0, ge=-math.tau, le=math.tau, description="Radians on that mount, positive upwards.")
    mount_yaw: float = Field(0.0, ge=-math.tau, le=math.tau, description="Radians on that mount, to the right.")
    gimbal_device_id: int = Field(0, ge=0, le=255, description="Which gimbal carries the camera; 0 takes the first.")
    pose_rate: float = Field(25.0, ge=2, le=100, description="Attitudes a second to ask of the vehicle and gimbal.")
    follow_system_id: int = Field(
        200, ge=1, le=255, description="The sender of follow targets. ArduPilot ignores its own system id."
    )

    @model_validator(mode="after")
    def _follow_as_another_system(self) -> "Setup":
        if self.follow_system_id == self.system_id:
            raise ValueError("follow_system_id must differ from system_id, or ArduPilot ignores the targets")
        return self


class Controls(Schema):
    """Changeable in flight."""

    steer_gimbal: bool = Field(False, description="Take control of the gimbal, and send it the follower's rates.")
    send_follow_target: bool = Field(False, description="Send the target's position for the autopilot's follow mode.")
    follow_max_error: float = Field(
        5.0, ge=0, le=1000, description="Metres. No follow target is sent with a larger standard deviation."
    )
    video_delay: float = Field(
        0.2, ge=0, le=10, description="Seconds from a frame's arrival here to that of a command aimed at it."
    )
