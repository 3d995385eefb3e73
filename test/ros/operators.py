"""A camera that keeps running, and somebody at a browser."""

import itertools
import re
import threading
from contextlib import contextmanager, suppress

from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rig import header

from siamhsft_ros.nodes.adapters.images import to_image

TOUCH = {"has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1100, "height": 640}}
PHONE = {"viewport": {"width": 390, "height": 740}, **TOUCH}


def start_console(rig, port=0, **parameters):
    started = rig.log.count("console is at") if rig.watched else 0
    process = rig.start("console_node", port=port, **parameters)
    url = rig.wait_for(lambda: re.findall(r"console is at ([^#\s]+)", rig.log)[started:], "the console")[0]
    return process, url


def port_of(url):
    return int(url.strip("/").rpartition(":")[2])


class Camera:
    """Shows `frame`, or nothing while that is None. The frames in `coming` go first."""

    def __init__(self, rig, frame):
        self.rig, self.frame, self.coming, self.is_frozen = rig, frame, [], False
        self.altitude = None  # with one, it also says that it looks straight down from there
        self._poses = rig.create_publisher(PoseStamped, "camera/camera_pose", 10)
        self._stop = threading.Event()

    @contextmanager
    def running(self):
        self.rig.show(self.frame, 0)
        thread = threading.Thread(target=self._run)
        thread.start()
        try:
            yield self
        finally:
            self._stop.set()
            thread.join()

    def _run(self):
        for number in itertools.count(1):
            if self._stop.wait(0.15):
                return
            if self.coming:
                self.frame = self.coming.pop(0)
            if self.altitude:
                pose = Pose(position=Point(z=self.altitude), orientation=Quaternion(x=1.0, w=0.0))
                self._poses.publish(PoseStamped(header=header(3 * number), pose=pose))
            if (frame := self.frame) is not None:
                frame = frame.copy()
                frame[0, 0] = 0 if self.is_frozen else number % 256  # as a live sensor's pictures do, each differs
                self.rig.camera.publish(to_image(frame, header(3 * number)))


class Operator:
    def __init__(self, rig, page, url, touch=False):
        self.rig, self.page, self.errors, self.requests = rig, page, [], []
        self._fingers = page.context.new_cdp_session(page) if touch else None
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(url)

    def reads(self, where):
        return self.page.locator(where).inner_text()

    def sees(self, text, where="#state"):
        self.page.locator(where).filter(has_text=text).wait_for()

    def on_screen(self, x, y):
        """Of a pixel in a 640 x 480 picture that is not zoomed."""
        area = self.page.locator("#picture").bounding_box()
        scale = min(area["width"] / 640, area["height"] / 480)
        return area["x"] + area["width"] / 2 + (x - 320) * scale, area["y"] + area["height"] / 2 + (y - 240) * scale

    def touch(self, kind, *points):
        fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        self._fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    def press(self, point):
        if self._fingers:
            self.touch("Start", point)
        else:
            self.page.mouse.move(*point)
            self.page.mouse.down()

    def release(self, point):
        if self._fingers:
            self.touch("Move", point)
            self.touch("End")
        else:
            self.page.mouse.move(*point)
            self.page.mouse.up()

    def stroke(self, start, end=None):
        self.press(start)
        self.release(end or start)

    def corners(self, box):
        return self.on_screen(*box[:2]), self.on_screen(box[0] + box[2], box[1] + box[3])

    def push(self, button):
        area = self.page.locator(button).bounding_box()
        if area:
            self.stroke((area["x"] + area["width"] / 2, area["y"] + area["height"] / 2))

    def until(self, act, is_done):
        """Acts once the page is live, and again if a busy machine made it stale at that moment."""
        for _ in range(5):
            self.page.locator("body:not([data-state=OFFLINE])").wait_for()
            act()
            with suppress(TimeoutError):
                self.rig.wait_for(is_done, "an outcome", 8)
                return
        raise AssertionError(f"{self.reads('#state')}: {self.reads('#message')}")

    def says(self, text):
        return lambda: text in self.reads("#message")
