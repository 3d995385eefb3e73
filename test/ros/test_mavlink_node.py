"""The installed node with the real tracker, on loopback, against MAVSDK and a simulated vehicle."""

import json
import signal
import time

import mavsdk
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TwistStamped
from mavlink_bench import signing_timestamp
from mavlink_peers import CAMERA, POINT, RtpViewer, Station, UdpLink, Vehicle, free_port
from mavsdk.plugins.camera.camera import Camera, CameraError
from mavsdk.plugins.mavlink_direct.mavlink_direct import MavlinkDirect
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rig import header, status_box
from siamhsft_ros.msg import TrackerStatus

from siamhsft_ros.core.boxes import iou, to_centred
from siamhsft_ros.nodes.adapters.images import to_image

SIZE = np.array([640, 480])


def test_mavsdk_finds_the_camera_and_tracks(rig, drive, request):
    port, (picture, box) = free_port(), drive[0]
    sdk = mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION))
    request.addfinalizer(sdk.destroy)
    sdk.add_any_connection(f"udpin://127.0.0.1:{port}")
    rig.start_tracker()
    rig.start("mavlink_node", url=f"udpout:127.0.0.1:{port}", video_delay=0, stream_uri="rtsp://127.0.0.1:8554/main")
    system = rig.wait_for(sdk.get_systems, "the camera's heartbeat")[0]
    camera, direct, boxes = Camera(system), MavlinkDirect(system), []
    direct.subscribe_message("CAMERA_TRACKING_IMAGE_STATUS", lambda said, _: boxes.append(json.loads(said.fields_json)))
    (found,) = rig.wait_for(lambda: camera.camera_list().cameras, "the camera's information")
    assert (found.component_id, found.vendor_name) == (100, "siamhsft_ros")
    numbers = iter(range(10**6))

    def while_filming(condition, what):
        return rig.wait_for(lambda: rig.show(picture, next(numbers)) and not rig.pause(0.03) and condition(), what)

    def is_accepted(command, *arguments):
        try:
            command(100, *arguments)
        except CameraError:  # until the nodes have found each other
            return False
        return True

    corners = np.array([*box[:2], *np.add(box[:2], box[2:])]) / np.tile(SIZE, 2)
    for pick in (camera.track_rectangle, *corners), (camera.track_point, *(corners[:2] + corners[2:]) / 2, 0.02):
        while_filming(lambda pick=pick: is_accepted(*pick), "the pick")
        while_filming(lambda: boxes and boxes[-1]["tracking_status"] == 1, "the box")
        shown = [boxes[-1][f"rec_{corner}"] for corner in ("top_x", "top_y", "bottom_x", "bottom_y")]
        assert shown == pytest.approx(corners, abs=0.02)
        assert iou(to_centred(status_box(rig.statuses[-1])), to_centred(box)) > 0.6
        while_filming(lambda: is_accepted(camera.track_stop), "the stop")
        while_filming(lambda: not boxes[-1]["tracking_status"] and rig.statuses[-1].state == 0, "the box to go")
    assert not is_accepted(camera.track_point, 1.5, 0.5, 0.0)
    rig.wait_for(lambda: "not all from 0 to 1" in rig.log, "the reason in the log")


def test_a_signed_link_with_pose_video_and_a_gimbal_switched_on_in_flight(rig, drive, tmp_path, request):
    key = bytes(range(32))
    (tmp_path / "key").write_text(key.hex())
    link, viewer = UdpLink(), RtpViewer()
    request.addfinalizer(link.close)
    request.addfinalizer(viewer.close)
    vehicle, station = Vehicle(link.write, "ardupilot"), Station(link.write)
    vehicle.sign(key, signing_timestamp())
    poses = rig.collect(PoseStamped, "camera/camera_pose")
    parameters = {"signing_key_file": str(tmp_path / "key"), "video_url": viewer.url, "image_topic": "camera/image_raw"}
    node = rig.start("mavlink_node", url=link.url, **parameters)
    rig.open_camera()
    statuses = rig.create_publisher(TrackerStatus, "siamhsft_tracker/status", 1)
    rates, command = rig.publisher(TwistStamped, "siamhsft_gimbal/cmd_vel"), TwistStamped()
    command.twist.angular.z, command.twist.angular.y = 0.25, 0.5
    started = time.monotonic()

    def flying(condition, what):
        def step():
            statuses.publish(TrackerStatus(id="a", state=TrackerStatus.TRACKING, image_width=640, image_height=480))
            rates.publish(command)
            vehicle.step(time.monotonic() - started)
            link.deliver(vehicle, station)
            rig.pause(0.02)
            return condition()

        return rig.wait_for(step, what)

    pose = flying(lambda: poses, "a pose")[-1]
    assert (pose.header.frame_id, pose.pose.position.z) == ("map", pytest.approx(40))
    assert abs(pose.header.stamp.sec - time.time()) < 60
    flying(lambda: rig.camera.publish(to_image(drive[0][0], header(0))) or viewer.pictures(), "the video")
    assert np.abs(viewer.last.astype(int) - drive[0][0]).mean() < 10
    flying(lambda: station.command(POINT, 0.5, 0.5) or "unsigned" in rig.log, "the refusal")
    assert not station.results() and not vehicle.got("GIMBAL_MANAGER_SET_ATTITUDE")

    def change(name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return rig.call(SetParameters, "siamhsft_mavlink/set_parameters", request).results[0].successful

    assert not change("video_delay", -1.0) and change("steer_gimbal", True)
    flying(lambda: vehicle.rates == (-0.5, -0.25) and vehicle.owner == CAMERA, "the gimbal to turn")
    node.send_signal(signal.SIGTERM)
    assert node.wait(20) == 0
    link.deliver(vehicle)
    assert vehicle.rates == (0, 0) and vehicle.owner == (0, 0)


def test_without_a_url_it_needs_no_pymavlink_and_with_one_it_says_how_to_get_it(rig, tmp_path, monkeypatch):
    (tmp_path / "pymavlink.py").write_text("raise ImportError('No module named pymavlink')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    rig.start("mavlink_node")
    rig.diagnostic("No url is set", "link")
    assert rig.start("mavlink_node", url=f"udpin:127.0.0.1:{free_port()}").wait(60) == 1
    assert "-m pip install pymavlink" in rig.log and "Traceback" not in rig.log
