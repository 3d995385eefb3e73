"""The console in Chromium behind a throttled link: ./dev run python benchmarks/console.py [CASE ...]

The operator is a script. It finds the red car by its colour on the page's canvas, and taps it or drags around it.
"""

import argparse
import math
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import rclpy
from playwright.sync_api import Page, sync_playwright
from sensor_msgs.msg import Image
from siamhsft_ros.msg import TrackerStatus
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from siamhsft_ros.core.boxes import iou, to_centred
from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.adapters.runtime import DEFAULT_IMAGE_TOPIC, TRACKER_NAME, keep_freed_memory, to_seconds
from siamhsft_ros.nodes.harness.remote import Remote, running
from siamhsft_ros.simulation.scene import AerialScene
from siamhsft_ros.simulation.weak_link import WeakLink

WATCH_SECONDS = 10
MOST_MISS = 10  # screen pixels
TABLET = {"width": 1024, "height": 768}


class Case(NamedTuple):
    kilobits: float
    delay: float  # seconds each way
    drags: tuple[float, ...]  # the seconds that each pick takes; 0 is a tap
    height: int = 720
    fps: int = 30


CASES = {
    "500k": Case(500, 0.3, (0, 1.2) * 4),
    "200k": Case(200, 0.3, (0, 1.2) * 4),
    "5M": Case(5000, 0.02, (0, 1.2, 30)),
    "1080p60": Case(20_000, 0.002, (1.2, 1.2, 10), 1080, 60),
    "4K30": Case(20_000, 0.002, (1.2, 1.2, 10), 2160),
}

# Notes each new picture that is drawn, the tracker's clock in each message, and each change of state.
PROBE = """
window.probe = { widths: [], pictureAges: [], stateAges: [], changes: 0 };
const { drawImage } = CanvasRenderingContext2D.prototype, { parse } = JSON, drawn = new WeakSet();
CanvasRenderingContext2D.prototype.drawImage = function (bitmap, ...place) {
  if (this.canvas.id === "picture" && !drawn.has(bitmap)) drawn.add(bitmap), probe.widths.push(bitmap.width);
  drawImage.call(this, bitmap, ...place);
};
JSON.parse = (text) => {
  const message = parse(text);
  if (message?.clock) probe[message.region ? "pictureAges" : "stateAges"].push(Date.now() / 1000 - message.clock);
  return message;
};
new MutationObserver((changes) => {
  probe.changes += changes.some(({ target, oldValue }) => target.dataset.state !== oldValue);
}).observe(document, { subtree: true, attributeFilter: ["data-state"], attributeOldValue: true });
"""
FIND_RED = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), xs = [], ys = [];
  for (let at = 0; at < data.length; at += 4) {
    if (data[at] > 150 && data[at] > 2.2 * Math.max(data[at + 1], data[at + 2])) {
      xs.push((at / 4) % canvas.width), ys.push(Math.floor(at / 4 / canvas.width));
    }
  }
  const { left, top } = canvas.getBoundingClientRect(), margin = 3;
  return [[left + Math.min(...xs) - margin, top + Math.min(...ys) - margin],
          [left + Math.max(...xs) + margin, top + Math.max(...ys) + margin]];
}"""


@contextmanager
def camera(remote: Remote, case: Case) -> Iterator[dict]:
    """The red car drives to and fro on open road, and the view sways across it. Gives its boxes, by stamp."""
    scene, boxes, stop = AerialScene(), {}, threading.Event()
    publisher, scale = remote.create_publisher(Image, DEFAULT_IMAGE_TOPIC, 1), case.height / scene.size[1]

    def run() -> None:
        while not stop.wait(-time.monotonic() % (1 / case.fps)):
            header = Header(stamp=remote.get_clock().now().to_msg())
            now = to_seconds(header.stamp)
            seconds, sway = 17 + 4 * math.sin(now / 4), [150 * math.sin(now / 2), 80 * math.cos(now / 3)]
            pixels, box = scene.render(seconds, scene.target_position(seconds) + sway)
            boxes[now] = np.multiply(box, scale)
            publisher.publish(to_image(cv2.resize(pixels, None, fx=scale, fy=scale), header))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield boxes
    finally:
        stop.set()
        thread.join()


def pick(page: Page, seconds: float) -> float:
    """Returns the seconds from letting go until the page has its answer."""
    while True:
        aimed_at = page.locator("#picture").evaluate(FIND_RED)
        page.mouse.move(*(aimed_at[0] if seconds else np.mean(aimed_at, 0)))
        page.mouse.down()
        held = page.locator("#picture").evaluate(FIND_RED)
        if np.abs(np.subtract(held, aimed_at)).max() <= MOST_MISS:
            break
        print("The car moved before the button was down; aiming again", flush=True)
        page.keyboard.press("Escape")
        page.mouse.up()
    if seconds:
        page.mouse.move(*held[1])
        page.wait_for_timeout(1000 * seconds)
    page.mouse.up()
    released = time.monotonic()
    while "Setting the target" in page.inner_text("#message"):
        time.sleep(0.05)
    return time.monotonic() - released


def measure(name: str, remote: Remote, page: Page, port: int, stack: ExitStack) -> str:
    case, statuses = CASES[name], remote.collect(TrackerStatus, f"{TRACKER_NAME}/status", 1)
    boxes = stack.enter_context(camera(remote, case))
    link = stack.enter_context(closing(WeakLink(port, case.kilobits, case.delay)))
    page.add_init_script(PROBE)
    page.goto(f"http://127.0.0.1:{link.port}/")
    landed, waits = 0, []
    for seconds in case.drags:
        remote.call(Trigger, f"{TRACKER_NAME}/clear_target", Trigger.Request())
        page.locator("body[data-state=IDLE]").wait_for()
        waits.append(pick(page, seconds))
        remote.pause(0.6)
        status = statuses[-1]
        box, truth = (status.x, status.y, status.width, status.height), boxes.get(to_seconds(status.header.stamp), 0)
        is_on_car = status.state == TrackerStatus.TRACKING and iou(to_centred(box), to_centred(truth)) > 0.5
        landed += bool(is_on_car)
        print(f"{name}, {seconds:g} s: {'landed' if is_on_car else 'MISSED'} after {waits[-1]:.1f} s", flush=True)

    page.evaluate("Object.assign(probe, { widths: [], pictureAges: [], stateAges: [], changes: 0 })")
    page.wait_for_timeout(1000 * WATCH_SECONDS)
    probe, epoch = page.evaluate("probe"), time.time() - time.monotonic()
    ages = [
        f"{np.median(probe[kind]) - epoch:.2f} / {max(probe[kind]) - epoch:.2f}"
        for kind in ("pictureAges", "stateAges")
    ]
    video = f"{len(probe['widths']) / WATCH_SECONDS:.1f} | {np.median(probe['widths']):.0f}"
    picks = f"{landed} of {len(waits)} | {np.median(waits):.1f} / {max(waits):.1f}"
    return f"| {name} | {status.frame_rate:.0f} | {video} | {' | '.join(ages)} | {probe['changes']} | {picks} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    keep_freed_memory()
    cv2.setNumThreads(1)
    rclpy.init(args=[])
    with ExitStack() as stack:
        remote, log = Remote("/"), stack.enter_context(tempfile.NamedTemporaryFile())
        nodes = running("tracker_node", "/", log), running("console_node", "/", log, port=0)
        remote.watched = [stack.enter_context(node) for node in nodes]
        port = remote.wait_for(lambda: re.findall(r"is at \S+:(\d+)/", Path(log.name).read_text()), "the console")[0]
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        rows = []
        for name in names:
            with ExitStack() as case_stack:
                page = case_stack.enter_context(browser.new_context(viewport=TABLET)).new_page()
                rows.append(measure(name, remote, page, int(port), case_stack))
    print("| Case | Tracker fps | Shown fps | Width | Picture age | State age | State changes | Picks landed | Wait |")
    print("|---" * 9 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
