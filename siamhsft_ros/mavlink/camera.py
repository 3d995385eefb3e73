"""The camera protocol: what stations ask in order to find a camera, and the streams that they order."""

import math
from collections.abc import Callable
from functools import partial

from siamhsft_ros.mavlink.commands import Command, CommandServer, Refusal
from siamhsft_ros.mavlink.dialect import Message, mav
from siamhsft_ros.mavlink.link import Link
from siamhsft_ros.mavlink.settings import Setup
from siamhsft_ros.mavlink.streams import StatusStream
from siamhsft_ros.mavlink.target import SeenFrame, Target
from siamhsft_ros.mavlink.video import scaled_size
from siamhsft_ros.mavlink.video_address import announcement_of

VENDOR, MODEL = b"siamhsft_ros", b"SiamHSFT tracker"
STREAM_ID = 1
NAN = math.nan
LEGACY_REQUESTS = {
    mav.MAV_CMD_REQUEST_CAMERA_INFORMATION: mav.MAVLINK_MSG_ID_CAMERA_INFORMATION,
    mav.MAV_CMD_REQUEST_CAMERA_SETTINGS: mav.MAVLINK_MSG_ID_CAMERA_SETTINGS,
    mav.MAV_CMD_REQUEST_STORAGE_INFORMATION: mav.MAVLINK_MSG_ID_STORAGE_INFORMATION,
    mav.MAV_CMD_REQUEST_CAMERA_CAPTURE_STATUS: mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS,
    mav.MAV_CMD_REQUEST_VIDEO_STREAM_INFORMATION: mav.MAVLINK_MSG_ID_VIDEO_STREAM_INFORMATION,
    mav.MAV_CMD_REQUEST_VIDEO_STREAM_STATUS: mav.MAVLINK_MSG_ID_VIDEO_STREAM_STATUS,
}


class Camera:
    def __init__(
        self,
        setup: Setup,
        link: Link,
        server: CommandServer,
        target: Target,
        streams: dict[int, StatusStream],
        now: float,
    ) -> None:
        self._setup, self._link, self._server, self._target, self._streams = setup, link, server, target, streams
        self._booted_at = now
        self._video = announcement_of(setup)
        self.is_streaming = True
        self.gimbal_device_id = setup.gimbal_device_id
        self._builders: dict[int, Callable[[float], Message]] = {
            mav.MAVLINK_MSG_ID_HEARTBEAT: lambda _: self.heartbeat(),
            mav.MAVLINK_MSG_ID_CAMERA_INFORMATION: self._information,
            mav.MAVLINK_MSG_ID_CAMERA_SETTINGS: self._settings,
            mav.MAVLINK_MSG_ID_STORAGE_INFORMATION: self._storage,
            mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS: self._capture_status,
            **{message_id: stream.build for message_id, stream in streams.items()},
        }
        server.handlers |= {number: partial(self._answer, wanted) for number, wanted in LEGACY_REQUESTS.items()}
        server.handlers[mav.MAV_CMD_REQUEST_MESSAGE] = self._request_message
        server.handlers[mav.MAV_CMD_SET_MESSAGE_INTERVAL] = self._set_interval
        server.handlers[mav.MAV_CMD_GET_MESSAGE_INTERVAL] = partial(self._tell_interval, 0)
        if self._video:
            self._builders[mav.MAVLINK_MSG_ID_VIDEO_STREAM_INFORMATION] = self._stream_information
            self._builders[mav.MAVLINK_MSG_ID_VIDEO_STREAM_STATUS] = self._stream_status
            server.handlers[mav.MAV_CMD_VIDEO_START_STREAMING] = partial(self._switch_video, True)
        if setup.video_url:
            server.handlers[mav.MAV_CMD_VIDEO_STOP_STREAMING] = partial(self._switch_video, False)

    def milliseconds(self, now: float) -> int:
        return round((now - self._booted_at) * 1000) % 2**32

    @staticmethod
    def heartbeat() -> Message:
        return mav.MAVLink_heartbeat_message(
            mav.MAV_TYPE_CAMERA, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE, 3
        )

    def _request_message(self, command: Command, now: float) -> None:
        if command.whole(0) == mav.MAVLINK_MSG_ID_MESSAGE_INTERVAL:
            self._tell_interval(1, command, now)
        else:
            self._answer(command.whole(0), command, now)

    def _answer(self, message_id: int, command: Command, now: float) -> None:
        if message_id not in self._builders:
            raise Refusal(mav.MAV_RESULT_DENIED)
        self._server.acknowledge(command)
        self._link.send(self._builders[message_id](now))

    def _set_interval(self, command: Command, now: float) -> None:
        if not (stream := self._streams.get(command.whole(0))):
            raise Refusal(mav.MAV_RESULT_DENIED)
        if math.isnan(command.parameters[1]):
            raise Refusal(mav.MAV_RESULT_DENIED, "the interval is not a number")
        stream.set_interval(command.whole(1))
        self._server.acknowledge(command)

    def _tell_interval(self, index: int, command: Command, now: float) -> None:
        message_id = command.whole(index)
        if message_id not in self._streams and (command.is_broadcast or not 0 <= message_id <= 0xFFFF):
            raise Refusal(mav.MAV_RESULT_DENIED)
        self._server.acknowledge(command)
        interval = self._streams[message_id].microseconds if message_id in self._streams else 0
        self._link.send(mav.MAVLink_message_interval_message(message_id, interval))

    def _switch_video(self, on: bool, command: Command, now: float) -> None:
        if command.whole(0) not in (0, STREAM_ID):
            raise Refusal(mav.MAV_RESULT_DENIED, f"there is no stream {command.whole(0)}")
        self.is_streaming = on
        self._server.acknowledge(command)

    @property
    def _frame(self) -> SeenFrame:
        return self._target.newest_frame or SeenFrame(0.0, (0, 0))

    def _information(self, now: float) -> Message:
        flags = mav.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT | mav.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE
        flags |= mav.CAMERA_CAP_FLAGS_HAS_TRACKING_GEO_STATUS if self._setup.mount != "none" else 0
        flags |= mav.CAMERA_CAP_FLAGS_HAS_VIDEO_STREAM if self._video else 0
        flags |= mav.CAMERA_CAP_FLAGS_CAPTURE_IMAGE if self._setup.announce_capture else 0
        return mav.MAVLink_camera_information_message(
            self.milliseconds(now),
            vendor_name=list(VENDOR.ljust(32, b"\0")),
            model_name=list(MODEL.ljust(32, b"\0")),
            firmware_version=0,
            focal_length=NAN,
            sensor_size_h=NAN,
            sensor_size_v=NAN,
            resolution_h=self._frame.size[0],
            resolution_v=self._frame.size[1],
            lens_id=0,
            flags=flags,
            cam_definition_version=0,
            cam_definition_uri=b"",
            gimbal_device_id=self.gimbal_device_id,
        )

    def _settings(self, now: float) -> Message:
        return mav.MAVLink_camera_settings_message(self.milliseconds(now), mav.CAMERA_MODE_IMAGE, NAN, NAN)

    def _storage(self, now: float) -> Message:
        status = mav.STORAGE_STATUS_NOT_SUPPORTED
        return mav.MAVLink_storage_information_message(self.milliseconds(now), 0, 0, status, 0, 0, 0, 0, 0)

    def _capture_status(self, now: float) -> Message:
        return mav.MAVLink_camera_capture_status_message(self.milliseconds(now), 0, 0, 0, 0, 0)

    def _stream_fields(self) -> dict[str, float]:
        is_ours = bool(self._setup.video_url)
        width, height = scaled_size(self._frame.size, self._setup.video_width) if is_ours else self._frame.size
        return {
            "stream_id": STREAM_ID,
            "flags": mav.VIDEO_STREAM_STATUS_FLAGS_RUNNING if self.is_streaming else 0,
            "framerate": self._frame.rate,
            "resolution_h": width,
            "resolution_v": height,
            "bitrate": self._setup.video_bitrate * 1000 if is_ours else 0,
            "rotation": 0,
            "hfov": 0,
        }

    def _stream_information(self, now: float) -> Message:
        assert self._video
        return mav.MAVLink_video_stream_information_message(
            count=1,
            type=self._video.type,
            name=MODEL,
            uri=self._video.uri.encode(),
            encoding=mav.VIDEO_STREAM_ENCODING_H264,
            **self._stream_fields(),
        )

    def _stream_status(self, now: float) -> Message:
        return mav.MAVLink_video_stream_status_message(**self._stream_fields())
