import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from ip_camera import PASSWORD, HttpCamera, Sender, free_port
from recordings import number_of

from siamhsft_ros.cli import main
from siamhsft_ros.media.address import for_ffmpeg, masked
from siamhsft_ros.media.connection import describe_rtp
from siamhsft_ros.media.stream import Stream


def wait_for(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def shows(stream, numbers):
    return lambda: (newest := stream.newest()) and number_of(newest[0]) in numbers


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:secret@camera:554/main", "rtsp://***@camera:554/main"),
        ("rtsp://admin:se@c/r#et@camera/main", "rtsp://***@camera/main"),
        ("rtsp://admin:sec?ret@camera/main", "rtsp://***"),
        ("http://camera/video.cgi?user=admin&pwd=sec@ret", "http://***"),
        ("srt://camera:9000?passphrase=secret", "srt://camera:9000?***"),
        ("rtsp://camera/user=admin_password=secret_channel=1", "rtsp://camera/user=admin_password=***"),
        ("rtsp:/admin:secret@camera", "***@camera"),
        ("admin:secret@camera", "***@camera"),
        ("udp://@:5600", "udp://@:5600"),
        ("flights/why?.mp4", "flights/why?.mp4"),
    ],
)
def test_no_password_is_shown(address, shown):
    assert masked(address) == shown


def test_a_password_may_be_typed_as_it_is_or_escaped():
    assert (
        for_ffmpeg("RTSP://me:a@b#c@host/x") == for_ffmpeg("rtsp://me:a%40b%23c@host/x") == "rtsp://me:a%40b%23c@host/x"
    )
    assert for_ffmpeg("rtsp://host:554/a@b") == "rtsp://host:554/a@b"


def test_a_camera_may_start_late_die_and_return():
    port = free_port()
    with Stream(f"http://admin:{PASSWORD}@127.0.0.1:{port}/video") as stream:
        wait_for(lambda: stream.problem == "connection refused")
        for first in (0, 100):
            with HttpCamera(port, first):
                wait_for(shows(stream, range(first, first + 100)))
            wait_for(lambda: stream.problem)


def test_a_slow_reader_gets_the_newest_frame_and_silence_is_noticed():
    port, arrivals = free_port(), []
    address = f"http://admin:{PASSWORD}@127.0.0.1:{port}"
    with HttpCamera(port, last=20), Stream(address, lambda: arrivals.append(1)) as stream:
        wait_for(lambda: len(arrivals) >= 21)
        assert number_of(stream.newest()[0]) == 20
        wait_for(lambda: stream.problem or len(arrivals) > 22)  # it has hung up, and perhaps called again


@pytest.mark.parametrize(("container", "codec"), [("mpegts", "libx264"), ("rtp", "libx264"), ("rtp", "libx265")])
def test_udp_carries_mpeg_ts_or_rtp_from_a_sender_that_restarts(container, codec):
    port = free_port(socket.SOCK_DGRAM)
    url = f"{'rtp' if container == 'rtp' else 'udp'}://127.0.0.1:{port}?pkt_size=1316&localaddr=127.0.0.1"
    with Stream(f"udp://127.0.0.1:{port}") as stream:
        for number in (5, 9):
            with Sender(url, container, number, codec):
                wait_for(shows(stream, [number]))


@pytest.mark.parametrize(
    ("unit", "codec"),
    [("5c01", "H264"), ("7c85", "H264"), ("1801", "H264"), ("0601", "H264"), ("6201", "H265"), ("0202", "H265")],
)
def test_rtp_is_recognised_from_a_datagram_in_mid_frame(unit, codec):
    assert f"96 {codec}/" in describe_rtp(bytes.fromhex("8060" + "00" * 10 + unit), "127.0.0.1", 5600)


@contextmanager
def mediamtx(port, folder):
    settings = f"""
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
authInternalUsers: [{{user: admin, pass: "s3cr@t#", permissions: [{{action: publish}}, {{action: read}}]}}]
paths: {{all_others: {{}}}}
"""
    others = "".join(f"{protocol}: false\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
    (folder / "mediamtx.yml").write_text(settings + others)
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("[RTSP]" in line for line in server.stdout)
            yield
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs the MediaMTX server")
def test_an_rtsp_server_is_killed_and_restarted(tmp_path):
    port = free_port()
    with Stream(address := f"rtsp://admin:s3cr@t#@127.0.0.1:{port}/main") as stream:
        for number in (5, 9):
            with mediamtx(port, tmp_path), Sender(for_ffmpeg(address), "rtsp", number):
                wait_for(shows(stream, [number]))
            wait_for(lambda: stream.problem)


def test_track_names_the_cause_and_not_the_password(tmp_path, capfd, monkeypatch, tracker):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("siamhsft_ros.cli._tracker", lambda _: tracker)
    port = free_port()
    with HttpCamera(port):
        for scheme in ("http", "htp"):
            assert main(["track", f"{scheme}://admin:hunter2@127.0.0.1:{port}", "--box", "9", "9", "30", "30"]) == 1
    with pytest.raises(SystemExit):
        main(["track", "a.mp4", "--point", "1", "1", f"http://admin:hunter2@127.0.0.1:{port}"])
    said = "".join(capfd.readouterr())
    assert "refuses the user name or the password" in said and "starts with rtsp://" in said
    assert "hunter2" not in said and not list(tmp_path.iterdir())


def test_track_follows_a_stream_through_an_outage_and_finishes_its_files_on_a_signal(tmp_path):
    port, times = free_port(), []
    command = [
        "siamhsft",
        "track",
        "env:CAMERA",
        "--box",
        "40",
        "50",
        "30",
        "30",
        "--boxes",
        "/dev/stdout",
        "--output",
        "out.mp4",
    ]
    environment = os.environ | {"CAMERA": f"http://admin:{PASSWORD}@127.0.0.1:{port}"}
    with HttpCamera(port):
        run = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=-1, stderr=-1, text=True)
        times += [run.stdout.readline() for _ in range(3)][1:]
    assert any("Trying again" in line for line in run.stderr)
    with HttpCamera(port):
        times += [run.stdout.readline() for _ in range(20)]
        run.send_signal(signal.SIGTERM)
        assert run.wait(30) == 0
    times = [float(row.split(",")[-1]) for row in times]
    assert times == sorted(set(times)) and [path.name for path in tmp_path.iterdir()] == ["out.mp4"]
