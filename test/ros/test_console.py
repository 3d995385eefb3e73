import asyncio
import re
import shutil
import signal

import aiohttp
import pytest
from helpers import overlap
from rig import status_box
from siamhsft_ros.msg import TrackerStatus

from siamhsft_ros.console.access import Access

DESKTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def start_console(rig, port=0, **parameters):
    started = rig.log.count("console is at") if rig.watched else 0
    process = rig.start("console_node", port=port, **parameters)
    url = rig.wait_for(lambda: re.findall(r"console is at (\S+)", rig.log)[started:], "the console")[0]
    return process, url


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


class Operator:
    """Keeps the camera running while it waits for the page."""

    def __init__(self, rig, page, frame):
        self.rig, self.page, self.frame, self.number = rig, page, frame, 0

    def step(self):
        self.number += 1
        return self.rig.show(self.frame, self.number)

    def sees(self, text, where="#state", camera=True):
        def shown():
            if camera:
                self.step()
            return text in self.page.locator(where).inner_text()

        self.rig.wait_for(shown, f"{text!r} on the page", 30)

    def drag(self, box, touch):
        area = self.page.locator("#picture").bounding_box()
        scale = min(area["width"] / 640, area["height"] / 480)
        x, y = (
            area["x"] + area["width"] / 2 + (box[0] - 320) * scale,
            area["y"] + area["height"] / 2 + (box[1] - 240) * scale,
        )
        start, end = {"x": x, "y": y}, {"x": x + box[2] * scale, "y": y + box[3] * scale}
        if touch:
            session = self.page.context.new_cdp_session(self.page)
            for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        else:
            self.page.mouse.move(**start), self.page.mouse.down(), self.page.mouse.move(**end), self.page.mouse.up()


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_drag_selects_and_loss_shows(rig, browser, drive, device):
    rig.start_tracker(history_seconds=30)
    _, url = start_console(rig)
    with browser.new_context(**device) as context:
        page, requests, sent = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: socket.on("framesent", lambda text: sent.append(text)))
        page.goto(url)
        page.fill("#label", "<img src=x>")
        operator = Operator(rig, page, drive[0][0])
        operator.sees("IDLE")
        operator.sees("fps", "#rate")
        operator.drag(drive[0][1], "has_touch" in device)
        operator.sees("TRACKING")
        assert overlap(status_box(operator.step()), drive[0][1]) > 0.7
        assert any('"stamp":[10' in text for text in sent)
        operator.sees("<img src=x>", "#name")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        operator.frame = operator.frame * 0
        operator.sees("TARGET LOST", "#alarm")
        page.keyboard.press("Escape")
        operator.sees("IDLE")
        assert operator.step().state == TrackerStatus.IDLE
        assert all(request.startswith((url, "data:")) for request in requests)


def test_every_outage_shows_and_the_page_reconnects(rig, browser, drive):
    tracker = rig.start_tracker(stall_seconds=1)
    console, url = start_console(rig)
    with browser.new_context(**DESKTOP) as context:
        operator = Operator(rig, context.new_page(), drive[0][0])
        operator.page.goto(url)
        operator.sees("IDLE")
        operator.sees("CAMERA STALLED", camera=False)
        for process, text in ((console, "LINK STALE"), (tracker, "TRACKER SILENT")):
            process.send_signal(signal.SIGSTOP)
            try:
                operator.sees(text, camera=False)
            finally:
                process.send_signal(signal.SIGCONT)
            operator.sees("IDLE")
        rig.watched.remove(console)
        console.terminate()
        operator.sees("NO LINK")
        assert console.wait(20) == 0
        start_console(rig, int(url.strip("/").rpartition(":")[2]))
        operator.sees("IDLE")


def test_a_page_needs_the_token_when_there_is_one(rig, browser, tmp_path):
    (tmp_path / "token").write_text("secret\n")
    _, url = start_console(rig, token_file=str(tmp_path / "token"))
    with browser.new_context() as context:
        for fragment, text in (("#token=wrong", "TOKEN NEEDED"), ("#token=secret", "NO VIDEO")):
            operator = Operator(rig, context.new_page(), None)
            operator.page.goto(url + fragment)
            operator.sees(text, camera=False)
    assert "secret" not in rig.log


def test_any_address_but_loopback_gets_a_token():
    assert [bool(Access(host, "", []).token) for host in ("127.0.0.1", "::1", "localhost")] == [False] * 3
    assert all(len(Access(host, "", []).token) > 20 for host in ("0.0.0.0", "::", "", "drone.example"))


def in_own_thread(coroutine):
    """Playwright keeps an event loop running in this one."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result(60)


def test_other_origins_host_names_and_bad_commands_are_refused(rig):
    _, url = start_console(rig)

    async def visit():
        async with aiohttp.ClientSession() as session:
            rebound = {"Host": "other.example", "Origin": "http://other.example"}
            for headers in ({"Origin": "http://other.example"}, {"Origin": "null"}, rebound):
                with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                    await session.ws_connect(f"{url}live", headers=headers)
            async with session.ws_connect(f"{url}live") as socket:
                for text in (
                    "{",
                    "[]",
                    '{"type": "select", "box": [1, 2, NaN, 4]}',
                    '{"type": "select", "stamp": [-1, 0]}',
                ):
                    await socket.send_str(text)
                    assert "bad command" in (await socket.receive_json())["message"]
                await socket.send_json({"type": "clear"})
                assert "not running" in (await socket.receive_json())["message"]

    in_own_thread(visit())


def test_a_slow_viewer_gets_the_newest_frame_and_no_backlog(rig, drive):
    rig.start_tracker()
    _, url = start_console(rig)

    async def watch():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}live") as socket:
            rig.wait_for(lambda: rig.count_subscribers("siamhsft_tracker/overlay/compressed"), "the console")
            rig.pause(0.5)
            for number in range(31):
                rig.show(drive[number][0], number)
            rig.pause(1)
            await socket.send_json({"type": "next"})
            assert (await socket.receive_json())["frame"]["stamp"] == [1001, 0]
            assert (await socket.receive_bytes()).startswith(b"\xff\xd8")
            with pytest.raises(asyncio.TimeoutError):
                await socket.receive(timeout=0.5)

    in_own_thread(watch())
