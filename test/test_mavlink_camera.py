import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mavlink_bench import EPOCH, Bench
from mavlink_peers import POINT, RECTANGLE, STOP

from siamhsft_ros import State

ACCEPTED, LATER, DENIED, UNSUPPORTED, FAILED, IN_PROGRESS = range(6)
BOX, GEO = "CAMERA_TRACKING_IMAGE_STATUS", "CAMERA_TRACKING_GEO_STATUS"
NAN = math.nan


@pytest.fixture
def bench():
    return Bench(mount="none", stream_uri="rtsp://127.0.0.1:8554/main").run(1)


def statuses(bench):
    return [message.tracking_status for message in bench.station.got(BOX)]


def test_an_idle_camera_sends_only_its_heartbeat(bench):
    heard = bench.run(3).station.heard
    assert [(m.get_type(), m.get_srcSystem(), m.get_srcComponent()) for m in heard] == [("HEARTBEAT", 1, 100)] * 3
    assert (heard[0].type, heard[0].autopilot) == (30, 8)


@pytest.mark.parametrize("message, legacy", [(259, 521), (260, 522), (261, 525), (262, 527), (269, 2504), (270, 2505)])
def test_discovery_by_either_request(bench, message, legacy):
    for request in (512, message), (legacy, 1):
        assert bench.ask(*request) == [ACCEPTED]
        *_, answer, content = bench.station.heard
        assert (answer.command, answer.target_system, answer.target_component) == (request[0], 255, 190)
        assert content.get_msgId() == message


def test_it_claims_what_it_can_do():
    for parameters, flags in ({}, 2 + 512 + 1024 + 2048), ({"mount": "none", "announce_capture": False}, 512 + 1024):
        bench = Bench(**parameters).run(0.1)
        bench.ask(512, 259)
        (information,) = bench.station.got("CAMERA_INFORMATION")
        assert (information.flags, information.resolution_h, information.resolution_v) == (flags, 640, 480)
        assert bench.ask(512, 269) == [DENIED]


@pytest.mark.parametrize(
    "parameters, announced",
    [
        ({"stream_uri": "rtsp://127.0.0.1:8554/main"}, (0, "rtsp://127.0.0.1:8554/main", 640)),
        ({"stream_uri": "5600"}, (1, "udp://0.0.0.0:5600", 640)),
        ({"video_url": "udp://127.0.0.1:5601", "video_width": 321}, (1, "udp://0.0.0.0:5601", 320)),
        (
            {"video_url": "rtsp://a:b@127.0.0.1/in", "stream_uri": "rtsp://localhost/in"},
            (0, "rtsp://localhost/in", 640),
        ),
    ],
)
def test_the_stream_is_announced(parameters, announced):
    bench = Bench(**parameters).run(0.1)
    bench.ask(512, 269)
    (stream,) = bench.station.got("VIDEO_STREAM_INFORMATION")
    assert (stream.type, stream.uri, stream.resolution_h) == announced
    assert (stream.stream_id, stream.count, stream.flags, stream.encoding) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    "parameters, reason",
    [
        ({"video_url": "/tmp/video.mp4"}, "video_url is not understood"),
        ({"video_url": "udp://127.0.0.1"}, "video_url is not understood"),
        ({"stream_uri": "udp://127.0.0.1:70000"}, "stream_uri is not understood"),
        ({"stream_uri": "rtsp://127.0.0.1/" + "a" * 150}, "longer"),
        ({"video_url": "rtsp://me:secret@127.0.0.1/in"}, "password"),
        ({"system_id": 200}, "follow_system_id"),
    ],
)
def test_bad_settings_are_refused(parameters, reason):
    with pytest.raises(ValueError, match=reason):
        Bench(**parameters)


def test_picks_land_in_pixels_on_the_frame_of_a_video_delay_ago():
    bench = Bench(video_delay=0.5).run(1)
    assert bench.ask(POINT, 0.25, 0.5, 0.03, NAN, NAN, NAN, NAN) == [ACCEPTED]
    assert bench.tracker.picks[0][0] == [160, 240]
    assert bench.tracker.picks[0][1].stamp - EPOCH == pytest.approx(bench.now - 0.1 - 0.5, abs=1e-3)
    for corners in (0.25, 0.5, 0.5, 0.75), (0.5, 0.5, 0.25, 0.75):
        assert bench.ask(RECTANGLE, *corners, 100) == [ACCEPTED]
        assert bench.tracker.picks[-1][0] == [160, 240, 160, 120]
    bench.station.mav.command_int_send(1, 100, 0, POINT, 0, 0, 1, 0, 0, 0, 2**31 - 1, 0, 0)
    assert bench.run(0.1).station.results() == [ACCEPTED] and bench.tracker.picks[-1][0] == [640, 0]


@pytest.mark.parametrize(
    "command, reason",
    [
        ((POINT, NAN, 0.5), "from 0 to 1"),
        ((POINT, 320, 240), "from 0 to 1"),
        ((RECTANGLE, -0.1, 0, 0.5, 0.5), "from 0 to 1"),
        ((RECTANGLE, 0, 0, math.inf, 0.5), "from 0 to 1"),
        ((RECTANGLE, 0.5, 0.2, 0.5, 0.4), "empty"),
        ((STOP, 101), "not camera 101"),
    ],
)
def test_bad_picks_are_denied_with_the_reason_and_keep_the_track(bench, command, reason):
    bench.tracker.lock_on()
    assert bench.ask(*command) == [DENIED]
    assert reason in bench.station.texts() and bench.says(reason)
    assert not bench.tracker.picks and not bench.tracker.clears


def test_only_what_is_addressed_to_us_is_answered(bench):
    assert bench.ask(400, 1) == [UNSUPPORTED]
    for other in (1, 1), (1, 101), (2, 100):
        assert bench.ask(POINT, 0.5, 0.5, to=other) == [] and bench.says("which was for {}/{}".format(*other))
    for anothers in (400, 1), (512, 148), (511, 33, 1e5), (STOP, 101):
        assert bench.ask(*anothers, to=(1, 0)) == []
    assert not bench.tracker.picks and not bench.tracker.clears
    assert bench.ask(POINT, 0.5, 0.5, to=(0, 0)) == [ACCEPTED]


@given(
    st.sampled_from([POINT, RECTANGLE, STOP, 510, 511, 512, 521, 2502, 2503, 2000, 65535]),
    st.lists(st.floats(width=32) | st.sampled_from([0, 0.5, 244, 259, 275, 276]), min_size=7, max_size=7),
)
def test_every_command_gets_one_acknowledgement(number, parameters):
    bench = Bench(mount="none", video_url="udp://127.0.0.1:5600").run(0.04)
    bench.station.command(number, *parameters)
    assert [answer.command for answer in bench.run(0.1).station.got("COMMAND_ACK")] == [number]


def test_a_tracker_that_cannot_pick_says_why(bench):
    bench.tracker.refusal = "the stamp is too old: 2.00 s, and the history holds 1.00 s"
    assert bench.ask(POINT, 0.5, 0.5) == [FAILED] and bench.tracker.refusal in bench.station.texts()
    bench.tracker.is_alive = False
    assert bench.ask(STOP) == [LATER] and bench.says("not running")
    bench.tracker.is_alive, bench.tracker.has_picture = True, False
    assert bench.ask(POINT, 0.5, 0.5) == [LATER] and bench.says("no picture")


def test_a_repeated_command_does_not_pick_again(bench):
    bench.tracker.answers_at_once = False
    assert bench.ask(POINT, 0.5, 0.5) == []
    assert bench.ask(POINT, 0.5, 0.5) == [IN_PROGRESS]
    bench.tracker.answers_at_once = True
    assert bench.run(2).station.results() == [ACCEPTED]
    assert bench.ask(POINT, 0.5, 0.5, confirmation=1) == [ACCEPTED] and len(bench.tracker.picks) == 1
    assert bench.ask(POINT, 0.5, 0.5) == [ACCEPTED] and len(bench.tracker.picks) == 2


def test_of_waiting_commands_the_last_counts(bench):
    for command in (POINT, 0.1, 0.1), (POINT, 0.2, 0.2), (STOP,):
        bench.station.command(*command)
    assert bench.run(0.1).station.results() == [LATER, ACCEPTED, ACCEPTED]
    assert len(bench.tracker.picks) == 1 and bench.tracker.state is State.IDLE


def test_a_pick_that_was_given_up_is_undone_when_the_tracker_wakes(bench):
    bench.tracker.answers_at_once = False
    bench.station.command(POINT, 0.5, 0.5)
    *waiting, last = bench.run(4).station.results()
    assert set(waiting) == {IN_PROGRESS} and last == FAILED and bench.says("does not answer")
    bench.tracker.answers_at_once = True
    assert bench.run(0.1).station.results() == [] and bench.tracker.state is State.IDLE


def test_a_flood_is_turned_away_but_not_a_stop_or_another_station(bench):
    for _ in range(500):
        bench.station.command(512, 259)
    bench.station.command(STOP)
    bench.station.mav.srcSystem = 254
    bench.station.command(512, 260)
    results = bench.run(0.02).station.results()
    assert results == [ACCEPTED] * 100 + [LATER] * 400 + [ACCEPTED] * 2 and bench.says("flood")
    assert len(bench.station.got("STATUSTEXT")) == 1


def test_the_box_is_a_rectangle_in_shares_of_the_picture(bench):
    bench.ask(POINT, 0.5, 0.5)
    box = bench.run(0.02).station.got(BOX)[0]
    assert (box.tracking_status, box.tracking_mode, box.target_data) == (1, 2, 4) and math.isnan(box.point_x)
    assert (box.rec_top_x, box.rec_top_y, box.rec_bottom_x, box.rec_bottom_y) == pytest.approx((0.1, 0.2, 0.3, 0.3))
    bench.tracker.box = -10, 440, 74, 80
    box = bench.run(0.3).station.got(BOX)[-1]
    assert (box.rec_top_x, box.rec_bottom_y) == (0, 1)


@pytest.mark.parametrize("message_id, name", [(275, BOX), (276, GEO)])
def test_statuses_come_at_the_rate_asked_for(bench, message_id, name):
    bench.tracker.lock_on()
    for rate, expected in (2, 2), (7, 7), (30, 30), (1000, 50):
        assert bench.ask(511, message_id, 1e6 / rate) == [ACCEPTED]
        assert len(bench.run(2).station.got(name)) == pytest.approx(2 * expected, abs=1)
    bench.ask(510, message_id)
    assert bench.station.got("MESSAGE_INTERVAL")[0].interval_us == 20000
    bench.ask(511, message_id, -1)
    assert not bench.run(2).station.got(name)


def test_a_pick_resumes_the_box_that_a_stop_disabled(bench):
    bench.ask(511, 275, 500000)
    bench.ask(511, 275, -1)
    bench.ask(POINT, 0.5, 0.5)
    assert statuses(bench.run(1.9)) == [1] * 4


@pytest.mark.parametrize("state", [State.COASTING, State.LOST, State.IDLE])
@pytest.mark.parametrize("interval", [0, 5e6, -1])
def test_the_box_leaves_the_screen_at_once_and_is_told_so_again(bench, state, interval):
    bench.tracker.lock_on()
    bench.run(0.1).ask(511, 275, interval)
    bench.tracker.state = state
    assert statuses(bench.run(0.02)) == [0]
    later = statuses(bench.run(1))
    assert len(later) >= 2 and not any(later)


def test_no_box_outlives_the_tracker_or_the_node(bench):
    bench.tracker.lock_on()
    bench.run(0.1).bridge.close(bench.now)
    bench.deliver()
    assert statuses(bench) == [1, 0]
    bench.run(0.3).tracker.is_alive = False
    assert statuses(bench.run(1))[-1] == 0 and bench.says("No status comes from the tracker")
    assert not statuses(bench.run(1).run(1))
