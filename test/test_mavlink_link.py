import hashlib
import os
import random
import select
import socket
import sys
import time
import tty
from contextlib import ExitStack, closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mavlink_bench import Bench, signing_timestamp
from mavlink_peers import POINT, RtpViewer, Station, free_port
from pymavlink.dialects.v20 import ardupilotmega

from siamhsft_ros.core.frame import Frame
from siamhsft_ros.mavlink.framing import Framer
from siamhsft_ros.mavlink.incidents import Incidents
from siamhsft_ros.mavlink.optional import require
from siamhsft_ros.mavlink.signing import read_key
from siamhsft_ros.mavlink.transport import Transport
from siamhsft_ros.mavlink.video import VideoSender

KEY = bytes(range(100, 132))


def packets(count):
    sent = []
    for number in range(count):
        Station(sent.append).command(512, number)
    return sent


def until(condition):
    deadline = time.monotonic() + 20
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@given(st.lists(st.integers(1, 60), min_size=1))
def test_packets_are_found_however_the_stream_is_cut(lengths):
    foreign = ardupilotmega.MAVLink_meminfo_message(0xFD, 0xFE).pack(ardupilotmega.MAVLink(None))
    old = ardupilotmega.MAVLink_heartbeat_message(2, 3, 0, 0, 4, 3).pack(ardupilotmega.MAVLink(None), True)
    sent, framer, found = [*packets(2), old, *packets(1)], Framer(), []
    stream = foreign.join(sent)
    for length in [*lengths, len(stream)]:
        found += framer.feed(stream[:length])
        stream = stream[length:]
    assert [packet.data for packet in found] == sent


def test_neither_noise_nor_a_cut_packet_costs_a_good_one():
    generator, framer, sent, found = random.Random(0), Framer(), packets(300), []
    for packet in sent:
        noise = generator.choice([generator.randbytes(200), b"\xfd\xff", b"\xfe" * 9, packet[:-9], packet[:12]])
        for chunk in generator.choice([(noise, packet), (noise + packet,)]):
            found += framer.feed(chunk)
    assert [packet.data for packet in found + framer.feed(sent[0])] == [*sent, sent[0]]


def test_garbage_is_named_and_survived():
    bench = Bench().run(0.1)
    bench.inject(random.Random(1).randbytes(20000))
    assert bench.ask(POINT, 0.5, 0.5) == [0] and bench.says("garbage")


def test_with_a_key_everything_sent_is_signed():
    bench = Bench("ardupilot", key=KEY, send_follow_target=True)
    for peer in bench.station, bench.vehicle:
        peer.sign(KEY, signing_timestamp())
    bench.tracker.ground = (1.0, 2.0, 0.0), (0.0, 0.0, 0.0)
    assert bench.run(0.1).ask(POINT, 0.5, 0.5) == [0]
    assert bench.run(2).vehicle.got("FOLLOW_TARGET") and all(message.get_signed() for message in bench.vehicle.heard)


def test_with_a_key_only_fresh_signed_commands_count():
    bench = Bench(key=KEY).run(0.1)
    assert bench.ask(POINT, 0.5, 0.5) == [] and bench.says("unsigned")
    bench.station.sign(KEY, signing_timestamp(-600))
    assert bench.ask(POINT, 0.5, 0.5) == [] and bench.says("clock is behind")
    bench.station.sign(bytes(32), signing_timestamp(9000))
    assert bench.ask(POINT, 0.5, 0.5) == [] and bench.says("another key")
    bench.station.sign(KEY, signing_timestamp())  # which that wrong key's timestamp must not have outdated
    recorded = []
    bench.station.output.write = recorded.append
    bench.station.command(POINT, 0.5, 0.5)
    for _ in range(2):
        bench.inject(recorded[0])
        bench.run(0.1)
    assert len(bench.tracker.picks) == 1


def test_a_signed_link_without_our_key_is_named():
    bench = Bench()
    bench.vehicle.sign(KEY, signing_timestamp())
    assert bench.run(0.1).says("Set signing_key_file")


@pytest.mark.parametrize(
    "content, expected",
    [
        (KEY, KEY),
        (KEY.hex().encode(), KEY),
        (f"\ufeff0x{KEY.hex().upper()}\r\n".encode(), KEY),
        ("grüne Wiese\n".encode(), hashlib.sha256("grüne Wiese".encode()).digest()),
        (b"\n", "must hold"),
        (bytes(32), "must hold"),
        (b"two\nlines", "must hold"),
        (KEY.hex()[:-1].encode(), "63 hexadecimal"),
        (b"k" * 32, "raw key or a passphrase"),
    ],
)
def test_key_files(tmp_path, content, expected):
    (tmp_path / "key").write_bytes(content)
    if isinstance(expected, bytes):
        assert read_key(str(tmp_path / "key")) == expected
    else:
        with pytest.raises(ValueError, match=expected):
            read_key(str(tmp_path / "key"))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_transport(stack):
    return lambda url: stack.enter_context(closing(Transport(url, time.monotonic, lambda: None, Incidents())))


def exchange(transport, send, receive):
    send(b"up")
    assert until(transport.take)[0] == b"up"
    transport.write(b"down")
    assert receive(100) == b"down"


@pytest.mark.parametrize("scheme", ["udpin:", "udp:", ""])
def test_listening_on_udp(open_transport, stack, scheme):
    port, peer = free_port(), stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    peer.settimeout(20)
    peer.connect(("127.0.0.1", port))
    exchange(open_transport(f"{scheme}127.0.0.1:{port}"), peer.send, peer.recv)


def test_a_tcp_server_may_come_late_and_go_away(open_transport, stack):
    server = stack.enter_context(socket.socket())
    server.bind(("127.0.0.1", 0))
    server.settimeout(20)
    transport = open_transport(f"tcp:127.0.0.1:{server.getsockname()[1]}")
    assert "refused" in until(lambda: transport.problem)
    transport.write(b"lost")
    server.listen()
    for _ in range(2):
        with server.accept()[0] as peer:
            exchange(transport, peer.send, peer.recv)


def test_one_tcp_client_after_another(open_transport):
    port = free_port()
    transport = open_transport(f"tcpin:127.0.0.1:{port}")
    for _ in range(3):
        with socket.create_connection(("127.0.0.1", port), 20) as peer:
            exchange(transport, peer.send, peer.recv)


def test_a_serial_port_that_is_plugged_in_late_and_again(open_transport, tmp_path):
    device = tmp_path / "ttyUSB0"
    transport = open_transport(f"{device},57600")
    for _ in range(2):
        assert str(device) in until(lambda: transport.problem)
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        device.symlink_to(os.ttyname(theirs))
        until(lambda: not transport.problem)
        with open(ours, "r+b", buffering=0) as port:
            exchange(transport, port.write, port.read)
            for _ in range(300):  # more than its buffer holds, and nobody reads
                transport.write(bytes(250))
            device.unlink()
        os.close(theirs)


@pytest.mark.parametrize(
    "url", ["udp://127.0.0.1:14550", "udpin:14550", "udpin::14550", "tcp:127.0.0.1:99999", "flight.tlog", "/a,fast"]
)
def test_a_mistyped_url_is_refused(open_transport, url):
    with pytest.raises(ValueError, match="not understood"):
        open_transport(url)


def test_missing_packages_give_the_line_that_installs_them(open_transport, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "serial", None)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(RuntimeError, match="-m pip install pyserial"):
        open_transport(str(tmp_path / "ttyUSB0"))
    with pytest.raises(RuntimeError, match="-m pip install av"):
        VideoSender("udp://127.0.0.1:5600", 640, 1000)
    with pytest.raises(RuntimeError, match="-m pip install pymavlink --upgrade"):
        require("pymavlink", "pymavlink", "This test", "A_MESSAGE_OF_THE_FUTURE")


def test_a_station_that_joins_late_decodes_the_video(stack, drive):
    viewer = stack.enter_context(closing(RtpViewer()))
    sender = stack.enter_context(closing(VideoSender(viewer.url, 321, 2000)))

    def watch(picture, size):
        sender.offer(lambda: Frame(picture))
        return next((seen for seen in viewer.pictures() if seen.shape[1::-1] == size), None) is not None

    sender.offer(lambda: Frame(drive[0][0]))
    until(lambda: select.select([viewer.socket], [], [], 0)[0])
    viewer.socket.recv(2000)  # the first headers, which are so missed
    until(lambda: watch(drive[0][0], (320, 240)))
    until(lambda: watch(np.full((101, 201, 3), (200, 100, 30), np.uint8), (200, 100)))
    assert viewer.last[50, 100] == pytest.approx([200, 100, 30], abs=6) and not sender.problem


def test_a_missing_rtsp_server_is_named_without_the_password(stack, drive):
    server = stack.enter_context(socket.socket())
    server.bind(("127.0.0.1", 0))
    sender = stack.enter_context(
        closing(VideoSender(f"rtsp://me:secret@127.0.0.1:{server.getsockname()[1]}/a", 320, 500))
    )
    sender.offer(lambda: Frame(drive[0][0]))
    assert "refused" in until(lambda: sender.problem) and "secret" not in sender.problem
