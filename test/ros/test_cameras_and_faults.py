import os
import re
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from cameras import EVERY, encode
from helpers import overlap
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message, serialize_message
from rig import header, status_box
from sensor_msgs.msg import CompressedImage, Image
from siamhsft_ros.msg import TrackerStatus
from siamhsft_ros.srv import SetTarget
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2D

from siamhsft_ros.nodes.adapters.images import to_image


def on_target(status, box):
    return status.state == TrackerStatus.TRACKING and overlap(status_box(status), box) > 0.55


def test_every_encoding_tracks(rig, drive):
    rig.start_tracker()
    for name in sorted(EVERY, key=lambda name: name.startswith(("jpeg", "png"))):
        for number, (frame, box) in enumerate(drive[:12:2]):
            message = encode(frame[:-1, :-1], name, padding=3)
            message.header = header(number)
            if not rig.camera or rig.camera.msg_type is not type(message):
                rig.open_camera(type(message))
            status = rig.send(message)
            assert on_target(status, box) if number else rig.set_target(box).success, name


def test_any_publisher_is_heard_across_restarts(rig, drive):
    rig.camera = rig.create_publisher(Image, "camera/image_raw", qos_profile_sensor_data)  # before the tracker
    rig.start_tracker()
    rig.wait_for(rig.camera.get_subscription_count, "a best-effort subscription")
    rig.pause(0.3)
    track = rig.lock_on(drive)

    def reliability_matches():
        listeners = rig.get_subscriptions_info_by_topic("camera/image_raw")
        return [listener.qos_profile.reliability for listener in listeners] == [rig.camera.qos_profile.reliability]

    for number, qos in enumerate([1, qos_profile_sensor_data, 1], 1):
        rig.open_camera(qos=qos)
        rig.wait_for(reliability_matches, "a subscription as reliable as the publisher", 10)
        status = rig.show(drive[number][0], number)
        assert status.id == track and on_target(status, drive[number][1])


@pytest.fixture
def stock_transport(tmp_path, monkeypatch):
    """For nodes started in the test: loopback as ever, but with the stock size of shared memory."""
    with open(os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"]) as profile:
        (tmp_path / "stock.xml").write_text(re.sub("<segment_size>.*", "", profile.read()))
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(tmp_path / "stock.xml"))


def test_a_reliable_publisher_with_stock_settings_is_heard_at_1080p(rig, drive, tmp_path, stock_transport):
    (tmp_path / "frames").mkdir()
    cv2.imwrite(str(tmp_path / "frames/1.bmp"), cv2.resize(drive[0][0], (1920, 1080)))
    rig.start_tracker()
    rig.start("video_node", video=str(tmp_path / "frames"), image_topic="camera/image_raw", fps=10)
    rig.wait_for(lambda: len(rig.statuses) >= 10, "ten frames")
    assert rig.statuses[-1].image_height == 1080


BEST_EFFORT_CAMERA = """
import array, sys, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("camera")
publisher = node.create_publisher(Image, sys.argv[1], rclpy.qos.qos_profile_sensor_data)
image = Image(width=1920, height=1080, step=5760, encoding="bgr8", data=array.array("B", bytes(5760 * 1080)))
node.create_timer(0.05, lambda: publisher.publish(image))
rclpy.spin(node)
"""


def test_frames_lost_by_a_stock_best_effort_publisher_are_explained(rig, stock_transport):
    rig.start_tracker(stall_seconds=1)
    topic = f"{rig.get_namespace()}/camera/image_raw"
    with subprocess.Popen([sys.executable, "-c", BEST_EFFORT_CAMERA, topic], stderr=subprocess.DEVNULL) as camera:
        try:
            assert "fastdds_large_images.xml" in rig.diagnostic("lost in transport").message
        finally:
            camera.terminate()
    assert "lost in transport" in rig.log


def test_a_silent_topic_is_explained(rig):
    rig.start_tracker(stall_seconds=0.1)
    topic = f"{rig.get_namespace()}/camera/image_raw"
    assert topic in rig.diagnostic("nothing publishes there").message
    assert f"Waiting for frames on {topic}" in rig.log
    publisher = rig.create_publisher(String, topic, 1)
    rig.diagnostic("its type is std_msgs/msg/String")
    rig.destroy_publisher(publisher)
    rig.pause(0.3)
    rig.create_publisher(Image, topic, qos_profile_sensor_data)
    rig.diagnostic("fastdds_large_images.xml")


def test_malformed_frames_are_skipped_and_logged(rig, drive):
    rig.start_tracker()
    rig.lock_on(drive)
    faults = {
        "too small": {"step": 10},
        "truncated": {"height": 481},
        "is 0 x 480": {"width": 0},
        "'h264'": {"encoding": "h264"},
    }
    faults["over the limit"] = {"width": 2**31}
    for number, (reason, changes) in enumerate(faults.items(), 1):
        message = to_image(drive[number][0], header(100))
        for field, value in changes.items():
            setattr(message, field, value)
        rig.camera.publish(message)
        rig.wait_for(lambda reason=reason: reason in rig.log, reason, 10)
        status = rig.show(drive[number][0], number)
        assert on_target(status, drive[number][1]) and status.frames_dropped == number
    rig.open_camera(CompressedImage)
    rig.camera.publish(CompressedImage(header=header(100), format="jpeg", data=b"\xff\xd8\xff not a picture"))
    rig.diagnostic("corrupt")
    assert header(100) not in [detection.header for detection in rig.detections]


def test_odd_stamps_and_a_new_resolution(rig, drive):
    rig.start_tracker()
    rig.lock_on(drive)
    headers = [Header(), Header(), header(5), header(5), header(6), header(1), header(2), header(3)]
    for number, (stamped, scale) in enumerate(zip(headers, [1, 1, 1, 1, 2, 2, 0.5, 1], strict=True), 1):
        frame, box = drive[number]
        status = rig.send(to_image(cv2.resize(frame, None, fx=scale, fy=scale), stamped))
        assert on_target(status, np.multiply(box, scale))


def test_black_frames_and_a_stall_give_no_box_and_the_id_survives(rig, drive):
    rig.start_tracker(stall_seconds=1)
    track = rig.lock_on(drive)
    assert on_target(rig.show(drive[1][0], 1), drive[1][1])
    stalled = rig.wait_for(lambda: rig.statuses[-1].stalled and rig.statuses[-1], "a stalled status", 10)
    assert (stalled.state, stalled.id) == (TrackerStatus.LOST, track)
    for number in range(2, 102):
        assert rig.show(np.zeros_like(drive[0][0]), number).state != TrackerStatus.TRACKING
    assert len(rig.detections) == 1
    status = [rig.show(frame, number) for number, (frame, _) in enumerate(drive[40:], 102)][-1]
    assert status.id == track and on_target(status, drive[-1][1])


def test_a_backlog_ends_at_the_newest_frame_and_skipped_ones_are_counted(rig, drive):
    process = rig.start_tracker()
    rig.open_camera(qos=20)
    rig.show(drive[0][0], 0)
    rig.statuses.clear()
    process.send_signal(signal.SIGSTOP)
    for number in range(1, 21):
        rig.camera.publish(to_image(drive[number][0], header(number)))
    process.send_signal(signal.SIGCONT)
    rig.wait_for(lambda: rig.statuses and rig.statuses[-1].header == header(20), "the newest frame", 20)
    assert rig.statuses[-1].frames_dropped == 20 - len(rig.statuses)


def test_calls_that_race_with_frames_and_each_other(rig, drive):
    rig.start_tracker()
    rig.lock_on(drive)
    frame, (x, y, width, height) = drive[0]
    clients = [rig.create_client(SetTarget, "siamhsft_tracker/set_target") for _ in range(3)]
    rig.wait_for(lambda: all(client.service_is_ready() for client in clients), "the service")
    labels = {}
    for number in range(1, 11):
        rig.camera.publish(to_image(frame, header(number)))
        requests = [SetTarget.Request(x=x, y=y, width=width, height=height, label=f"{number}.{n}") for n in range(3)]
        calls = [client.call_async(request) for client, request in zip(clients, requests, strict=True)]
        rig.wait_for(lambda calls=calls: all(call.done() for call in calls), "answers", 20)
        labels |= {call.result().id: request.label for call, request in zip(calls, requests, strict=True)}
    assert len(labels) == 30 and on_target(rig.show(frame, 11), drive[0][1])
    assert all(labels.get(d.id, "") == d.results[0].hypothesis.class_id for d in rig.detections)


def test_a_recorded_bag_replays_to_the_same_detections(rig, drive, tmp_path):
    from rosbags.rosbag2 import Reader, StoragePlugin, Writer
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    from tools.prepare_ros_wheels import VISION_MSGS

    def play(images):
        rig.send(images[0])
        rig.set_target(drive[0][1])
        rig.detections.clear()
        for image in images[1:]:
            rig.send(image)
        rig.wait_for(lambda: len(rig.detections) == len(images) - 1, "detections", 5)
        return list(rig.detections)

    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in VISION_MSGS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    rig.start_tracker()
    images = [to_image(frame, header(number)) for number, (frame, _) in enumerate(drive[:15])]
    with Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        for topic, kind, messages in (
            ("/image", "sensor_msgs/msg/Image", images),
            ("/detection", "vision_msgs/msg/Detection2D", play(images)),
        ):
            connection = bag.add_connection(topic, kind, typestore=store)
            for order, message in enumerate(messages):
                bag.write(connection, order, serialize_message(message))
    with Reader(tmp_path / "bag") as bag:
        stored = [(connection.topic, bytes(data)) for connection, _, data in bag.messages()]
    replayed = play([deserialize_message(data, Image) for topic, data in stored if topic == "/image"])
    recorded = [deserialize_message(data, Detection2D) for topic, data in stored if topic == "/detection"]
    assert [(d.header, d.bbox) for d in replayed] == [(d.header, d.bbox) for d in recorded] and len(recorded) == 14
