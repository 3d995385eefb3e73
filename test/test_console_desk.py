"""Operators' commands, on simulated time."""

import cv2
import numpy as np
import pytest
from helpers import overlap

from siamhsft_ros import State
from siamhsft_ros.console.commands import Command, Refusal
from siamhsft_ros.console.desk import UNDO_SECONDS, Desk
from siamhsft_ros.console.reel import HOLD_SECONDS, RECENT_SECONDS, Reel, Still
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.history import History
from siamhsft_ros.tracking.session import Session

FPS = 10
START = 12.0  # seconds into the scene; the red car has left the trees
RED, GREY = 0, 5


class Flight:
    """A tracker whose history holds only the newest frame, and a console that watches it."""

    def __init__(self, tracker, scene):
        self.scene, self.reel, self.number = scene, Reel(), 0
        self.session = Session(tracker, History(0, 0))
        self.desk = Desk(self.session, self.reel)
        self.stamp_of, self.scale = lambda now: 100 + now, 1
        self.fly(1 / FPS)

    @property
    def now(self):
        return START + self.number / FPS

    def render(self, car=RED):
        return self.scene.render(self.now, self.scene.target_position(self.now - 1), car)

    def fly(self, seconds, holding=None):
        for _ in range(round(seconds * FPS)):
            self.number += 1
            frame = Frame(cv2.resize(self.render()[0], None, fx=self.scale, fy=self.scale))
            self.session.process(frame, self.stamp_of(self.now))
            self.reel.add(Still(frame, self.stamp_of(self.now), self.now))
            self.desk.follow(frame, self.stamp_of(self.now))
            self.desk.expire(self.now)
            if holding:
                self.reel.hold(holding["picture"], self.now)

    def drawn_around(self, car):
        return {"picture": self.now, "place": (np.array(self.render(car)[1]) / (2 * self.scene.size)).tolist()}

    def send(self, action, **fields):
        command = Command(**{"action": action, "track": self.session.id, "deadline": self.now + 3} | fields)
        return self.desk.obey(command, self.now)

    def command(self, action, **fields):
        answer = self.send(action, **fields)
        while self.desk.is_catching_up:
            self.desk.catch_up(self.now)
        return answer.result(0)

    def is_on(self, car):
        self.fly(1 / FPS)
        result = self.session.result
        return result.state is State.TRACKING and overlap(np.divide(result.box, self.scale), self.render(car)[1]) > 0.5


@pytest.fixture
def flight(tracker, scene):
    return Flight(tracker, scene)


def test_a_box_lands_after_a_drag_that_outlasts_every_history(flight):
    drawn = flight.drawn_around(RED)
    flight.fly(2.5 * RECENT_SECONDS, holding=drawn)
    assert flight.command("pick", **drawn) == "Target set."
    assert flight.is_on(RED)


def test_a_tap_lands_on_its_own_frame_though_all_stamps_are_zero(flight):
    flight.stamp_of = lambda now: 0.0
    flight.fly(0.2)
    (x, y, width, height), picture = flight.drawn_around(GREY)["place"], flight.now
    flight.fly(2)
    flight.command("pick", picture=picture, place=[x + width / 2, y + height / 2])
    assert flight.is_on(GREY)


def test_a_pick_on_a_shrunk_picture_goes_on_at_the_cameras_size(flight):
    flight.scale = 6
    flight.fly(0.1)
    drawn = flight.drawn_around(RED)
    flight.fly(0.5)
    flight.command("pick", **drawn)
    assert flight.is_on(RED)


def test_the_present_track_runs_until_a_late_pick_has_caught_up(flight):
    flight.command("pick", **flight.drawn_around(RED), label="red")
    drawn = flight.drawn_around(GREY)
    flight.fly(1)
    answer = flight.send("pick", **drawn)
    while not answer.done():
        assert flight.is_on(RED)
        flight.desk.catch_up(flight.now)
    assert flight.is_on(GREY) and flight.session.label == ""


@pytest.mark.parametrize("mistake", ["pick", "clear"])
def test_the_previous_target_comes_back_where_it_is_now(flight, mistake):
    flight.command("pick", **flight.drawn_around(RED), label="red")
    track, first_view = flight.session.id, flight.session.first_view
    flight.command(mistake, **flight.drawn_around(GREY))
    assert not flight.is_on(RED)
    flight.fly(4)
    flight.command("restore")
    assert flight.is_on(RED) and (flight.session.id, flight.session.label) == (track, "red")
    assert flight.session.first_view is first_view
    assert (flight.desk.previous is not None) == (mistake == "pick")


def test_the_previous_target_outlasts_a_pick_from_idle_but_not_its_time(flight):
    flight.command("pick", **flight.drawn_around(RED), label="red")
    flight.command("clear")
    flight.command("pick", **flight.drawn_around(GREY))
    assert flight.desk.previous.label == "red"
    flight.number += round(UNDO_SECONDS * FPS) + 1
    with pytest.raises(Refusal, match="no previous"):
        flight.command("restore")


@pytest.mark.parametrize("action", ["pick", "clear", "restore", "rename"])
@pytest.mark.parametrize(("fault", "reason"), [({"deadline": START}, "too late"), ({"track": "other"}, "changed")])
def test_a_command_that_is_late_or_for_another_track_changes_nothing(flight, action, fault, reason):
    for car in (GREY, RED):
        flight.command("pick", **flight.drawn_around(car), label="kept")
    track = flight.session.id
    with pytest.raises(Refusal, match=reason):
        flight.command(action, **flight.drawn_around(GREY), **fault)
    assert (flight.session.id, flight.session.label) == (track, "kept")


@pytest.mark.parametrize("reason", ["changed", "too late", "later command"])
def test_a_pick_is_dropped_while_it_catches_up(flight, reason):
    drawn = flight.drawn_around(GREY)
    flight.fly(1)
    answer = flight.send("pick", **drawn)
    if reason == "changed":
        flight.session.select(flight.render()[1], 0, "")
    if reason == "later command":
        flight.send("clear")
    flight.desk.catch_up(flight.now + 14 * (reason == "too late"))
    with pytest.raises(Refusal, match=reason):
        answer.result(0)
    assert not flight.is_on(GREY)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"picture": 1.0}, "too old"),
        ({"place": [0.5, 0.5, 0.001, 0.2]}, "too small"),
        ({"place": [0.5]}, "could not start"),
        ({"label": "x" * 257}, "256"),
    ],
)
def test_a_bad_pick_is_refused_in_plain_words(flight, fields, reason):
    with pytest.raises(Refusal, match=reason):
        flight.command("pick", **flight.drawn_around(RED) | fields)


def test_the_reel_is_thinned_while_held_and_bounded_always():
    frame = Frame(np.zeros((8, 8, 3), np.uint8))
    size = len(Still(frame, 0, 0).jpeg)
    recent = RECENT_SECONDS * 30 + 1
    reel = Reel(byte_limit=1000 * size)

    def run(start, end, holding):
        for number in range(30 * start, 30 * end):
            reel.add(Still(frame, 0, number / 30))
            if holding is not None:
                reel.hold(holding, number / 30)

    run(0, 38, holding=0)
    assert reel.bytes / size == pytest.approx(recent + 300, abs=2)
    run(38, 39 + round(HOLD_SECONDS), holding=None)
    assert reel.bytes / size <= recent
    with pytest.raises(Refusal, match="too old"):
        run(49, 200, holding=49)
    assert reel.bytes <= 1000 * size
