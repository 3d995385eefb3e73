"""The page in Chromium, with a real console and tracker."""

import asyncio
import math
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import aiohttp
import numpy as np
import pytest
from helpers import overlap
from operators import DESKTOP, PHONE, Camera, Operator, port_of, start_console
from rig import status_box
from siamhsft_ros.msg import TrackerStatus

from siamhsft_ros.console.access import Access
from siamhsft_ros.simulation.weak_link import WeakLink

GRASS = 560, 400
FOV = 1.0
SCREENS = (1366, 768), (1024, 768), (768, 1024), (390, 740), (320, 568), (844, 390), (667, 375)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


class Field:
    """A tracker, a camera on the drive's first frame, a console, and a link to it that is as yet perfect."""

    def __init__(self, rig, browser, frame, stack):
        self.rig, self._browser, self._stack = rig, browser, stack
        self.tracker = rig.start_tracker(stall_seconds=2, history_seconds=0.5, horizontal_fov=FOV)
        self.console, self.url = start_console(rig)
        self.camera = stack.enter_context(Camera(rig, frame).running())
        self.link = stack.enter_context(closing(WeakLink(port_of(self.url))))

    def open(self, device):
        page = self._stack.enter_context(self._browser.new_context(**device)).new_page()
        url = f"http://127.0.0.1:{self.link.port}/"
        operator = Operator(self.rig, page, url, touch="has_touch" in device)
        self._stack.callback(self._check, operator, url)
        return operator

    @staticmethod
    def _check(operator, url):
        assert not operator.errors and all(request.startswith((url, "data:")) for request in operator.requests)

    def status(self):
        """One that is newer than this call."""
        self.rig.pause(0.1)
        self.rig.statuses.clear()
        return self.rig.wait_for(lambda: len(self.rig.statuses) > 1 and self.rig.statuses[-1], "a status")

    def is_on(self, box):
        status = self.status()
        return status.state == TrackerStatus.TRACKING and overlap(status_box(status), box) > 0.5


@pytest.fixture
def field(rig, browser, drive):
    with ExitStack() as stack:
        yield Field(rig, browser, drive[0][0], stack)


def centre_of(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["mouse", "touch"])
def test_a_track_is_easy_to_start_and_hard_to_lose(field, drive, device):
    operator, box = field.open(device), drive[0][1]
    page = operator.page
    operator.sees("IDLE")
    car, grass = operator.on_screen(*centre_of(box)), operator.on_screen(*GRASS)
    page.fill("#label", "赤い車 <img src=x>")

    # Zoomed about the car, which stays under the fingers.
    if device is PHONE:
        for kind, reach in (("Start", 20), ("Move", 40), ("Move", 60)):
            operator.touch(kind, (car[0] - reach, car[1]), (car[0] + reach, car[1]))
        operator.touch("End")
    else:
        page.mouse.move(*car)
        page.mouse.wheel(0, -634)
    operator.sees("3×", "#zoom-reset")
    assert not field.status().id
    operator.until(lambda: operator.stroke(car, (car[0] + 5, car[1] + 4)), lambda: field.is_on(box))
    first = field.status()
    assert first.label == "赤い車 <img src=x>" and page.locator("img[src=x]").count() == 0
    page.locator("#first-view").wait_for()
    page.locator("#present-view").wait_for()
    operator.push("#zoom-reset")
    operator.sees("1×", "#zoom-reset")

    # A slip, a swipe, a drag off the picture, Esc in the label, and a double tap on Clear.
    for dx, dy in ((4, 4), (8, 8), (-150, 2), (-60, 250)):
        operator.stroke(grass, (grass[0] + dx, grass[1] + dy))
    operator.push("#keep")
    page.locator("#clear").wait_for()
    page.fill("#label", "a slip")
    page.keyboard.press("Escape")
    button = page.locator("#clear").bounding_box()
    assert button, "Esc in the label asked to clear"
    for _ in range(2):
        operator.stroke((button["x"] + 5, button["y"] + 5))
    assert (field.status().id, field.status().label) == (first.id, first.label)

    def replace():
        operator.stroke(grass, (grass[0] - 30, grass[1] - 30))
        operator.push("#confirm")

    operator.until(replace, lambda: field.status().id != first.id)
    assert field.status().label == ""
    page.locator("#undo:enabled").wait_for()
    assert page.input_value("#label") == ""
    operator.until(lambda: operator.push("#undo"), lambda: field.status().id == first.id)
    assert field.is_on(box)

    def rename():
        page.fill("#label", "van")
        page.keyboard.press("Enter")

    operator.until(rename, lambda: field.status().label == "van")
    assert field.status().id == first.id

    def clear():
        page.keyboard.press("Escape")
        page.keyboard.press("Enter")

    operator.until(clear, lambda: not field.status().id)


def test_over_a_weak_link_a_slow_drag_lands_and_a_late_clear_does_not(field, drive):
    operator, camera, link = field.open(DESKTOP), field.camera, field.link
    link.kilobits, link.delay = 200, 0.15

    def drag_while_the_car_drives_off():
        operator.press(start)
        camera.coming = [frame for frame, _ in drive[2::3]]
        field.rig.wait_for(lambda: not camera.coming, "the drive")
        operator.release(end)

    operator.sees("IDLE")
    start, end = operator.corners(drive[0][1])
    assert overlap(drive[0][1], drive[-1][1]) < 0.1
    for _ in range(3):
        camera.frame = drive[0][0]
        field.rig.pause(3)  # longer than a picture that counts as live can be old
        drag_while_the_car_drives_off()
        operator.page.locator("#message").filter(has_not_text="Setting the target").wait_for()
        if field.status().id:
            break
    assert field.is_on(drive[-1][1])

    track = field.status().id
    operator.until(lambda: operator.push("#clear"), operator.page.locator("#confirm").is_visible)
    link.is_down = True
    operator.push("#confirm")
    assert operator.reads("#message").startswith(("Clearing", "Not sent"))
    operator.sees("LINK STALE")
    assert operator.page.locator("#clear").is_disabled()
    field.rig.pause(4)  # the command's lifetime is over
    link.is_down = False
    operator.sees("TRACKING")
    assert field.status().id == track


def test_range_loss_and_every_outage_show_and_the_page_reconnects(field, scene, drive):
    operator, rig = field.open(DESKTOP), field.rig
    page = operator.page
    rig.set_target(drive[0][1])
    page.locator("#present-view").wait_for()
    first_view = page.get_attribute("#first-view", "src")
    assert page.locator("#ground").is_hidden()
    field.camera.altitude = 80.0
    off_axis = math.dist(centre_of(drive[0][1]), (320, 240)) * math.tan(FOV / 2) / 320
    shown = rig.wait_for(lambda: re.search(r"(\d+) m", operator.reads("#range")), "a range")
    assert int(shown[1]) == pytest.approx(80 * math.hypot(1, off_axis), abs=1.5)
    operator.sees(re.compile(r"^0\.\d m/s"), "#speed")
    for process, text in ((field.console, "LINK STALE"), (field.tracker, "TRACKER SILENT")):
        process.send_signal(signal.SIGSTOP)
        try:
            operator.sees(text)
            assert {operator.reads(figure) for figure in ("#score", "#rate", "#range", "#speed")} == {"–"}
            assert page.locator("#present-view").is_hidden() and page.locator("#clear").is_disabled()
        finally:
            process.send_signal(signal.SIGCONT)
        operator.sees("TRACKING")
    field.camera.frame = scene.render(0, np.array([330, 250]))[0]  # fields, far from the road
    operator.sees("LOST")
    operator.sees("Not seen", "#unseen")
    assert page.get_attribute("#first-view", "src") == first_view
    field.camera.is_frozen = True
    operator.sees("VIDEO NOT LIVE")
    field.camera.is_frozen = False
    field.camera.frame = None
    operator.sees("CAMERA STALLED")
    field.camera.frame = drive[0][0]
    rig.watched.remove(field.console)
    field.console.terminate()
    operator.sees("NO LINK")
    assert field.console.wait(20) == 0
    start_console(rig, port_of(field.url))
    page.locator("body:not([data-state=OFFLINE])").wait_for()
    assert page.get_attribute("#first-view", "src") == first_view


def test_on_every_screen_the_controls_are_in_reach_and_the_picture_is_clear(field):
    operator = field.open(PHONE)
    page = operator.page
    operator.sees("IDLE")
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        picture = page.locator("#picture").bounding_box()
        for part in ("#headline", "#message", "#label", "#zoom-in", "#sun", "#undo", "#clear"):
            area = page.locator(part).bounding_box()
            assert 0 <= area["x"] <= width - area["width"] and 0 <= area["y"] <= height - area["height"], (part, width)
            assert overlap(list(area.values()), list(picture.values())) == 0, (part, width)
        assert min(area["width"], area["height"]) >= 44
        shown = min(picture["width"], picture["height"] * 4 / 3)
        assert shown >= 0.9 * (width if width < height else min(0.7 * width, height * 4 / 3)), width

    # Missing the picture, or turning the screen during a drag, picks nothing.
    page.set_viewport_size({"width": 844, "height": 390})
    operator.until(lambda: operator.stroke((10, 100), (40, 160)), operator.says("outside the picture"))
    operator.until(lambda: operator.press((200, 150)), operator.says("held"))
    page.set_viewport_size({"width": 390, "height": 844})
    operator.sees("changed shape", "#message")
    operator.release((260, 220))
    assert not field.status().id


def test_a_page_needs_the_token_when_there_is_one(rig, browser, tmp_path):
    token = "se+cr/et%41&="
    (tmp_path / "token").write_text(f"{token}\n")
    _, url = start_console(rig, token_file=str(tmp_path / "token"))
    with browser.new_context() as context:
        operator = Operator(rig, context.new_page(), f"{url}#token={token}")
        operator.sees("NO TRACKER")
        for fragment, text in (("wrong", "TOKEN"), ("se%2Bcr%2Fet%2541%26%3D", "NO TRACKER"), ("100%", "TOKEN")):
            operator.page.goto(f"{url}#token={fragment}")
            operator.sees(text)
        operator.page.fill("#token", token)
        operator.page.keyboard.press("Enter")
        operator.sees("NO TRACKER")
    assert token not in rig.log and "#token=TOKEN" in rig.log


def test_any_address_but_loopback_gets_a_token():
    assert [bool(Access(host, "", []).token) for host in ("127.0.0.1", "::1", "localhost")] == [False] * 3
    assert all(len(Access(host, "", []).token) > 20 for host in ("0.0.0.0", "::", "", "drone.example"))


def in_own_thread(coroutine):
    """Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result(60)


async def next_message(socket, kind):
    while (message := await socket.receive_json())["type"] != kind:
        pass
    return message["message"]


def test_other_origins_host_names_tokens_and_bad_messages_are_refused(rig, tmp_path):
    (tmp_path / "token").write_text("secret")
    _, url = start_console(rig, token_file=str(tmp_path / "token"))
    rebound = {"Host": "other.example", "Origin": "http://other.example"}
    pick = '{"at": 1, "command": {"action": "pick", "track": "", "deadline": 1, "place": [0, %s]}}'

    async def visit():
        async with aiohttp.ClientSession() as session:
            for path in ("live", "pictures"):
                for headers in ({"Origin": "http://other.example"}, {"Origin": "null"}, rebound):
                    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                        await session.ws_connect(f"{url}{path}?token=secret", headers=headers)
                async with session.ws_connect(f"{url}{path}") as socket:
                    assert (await socket.receive()).data == 4401
                async with session.ws_connect(f"{url}{path}?token=secret") as socket:
                    for text in ("{", "[]", pick % "NaN", pick % "-1", '{"at": 1, "command": {"action": "clear"}}'):
                        await socket.send_str(text)
                        assert "bad message" in await next_message(socket, "error")
            async with session.ws_connect(f"{url}live?token=secret") as socket:
                await socket.send_str(pick % "0")
                assert "not running" in await next_message(socket, "answer")

    in_own_thread(visit())
