"""A camera and a listener in the test's process, for installed nodes in processes of their own."""

from contextlib import suppress

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from siamhsft_ros.msg import TrackerStatus
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.harness.remote import Remote, running


def header(number):
    seconds, frames = divmod(number, 30)
    return Header(stamp=Time(sec=1000 + seconds, nanosec=frames * 10**9 // 30), frame_id="lens")


def box_of(detection):
    box = detection.bbox
    return box.center.position.x - box.size_x / 2, box.center.position.y - box.size_y / 2, box.size_x, box.size_y


class Rig(Remote):
    def __init__(self, namespace, folder, stack):
        super().__init__(namespace)
        stack.callback(self.destroy_node)
        self._stack, self._log = stack, folder / f"{namespace[1:]}.log"
        self.statuses = self.collect(TrackerStatus, "siamhsft_tracker/status")
        self.detections = self.collect(Detection2D, "siamhsft_tracker/detection")
        self.arrays = self.collect(Detection2DArray, "siamhsft_tracker/detections")
        self._reports = self.collect(DiagnosticArray, "/diagnostics")
        self.camera = self._heard = None

    @property
    def log(self):
        return self._log.read_text()

    def start(self, executable, **parameters):
        log = self._stack.enter_context(self._log.open("ab"))
        self.watched.append(self._stack.enter_context(running(executable, self.get_namespace(), log, **parameters)))
        return self.watched[-1]

    def start_tracker(self, **parameters):
        defaults = {"image_topic": "camera/image_raw", "device": "cpu", "stall_seconds": 60}
        process = self.start("tracker_node", **defaults | parameters)
        for subscription in self.subscriptions:
            if subscription.topic.startswith("siamhsft_tracker"):
                self.wait_for(subscription.get_publisher_count, subscription.topic)
        return process

    def open_camera(self, kind=Image, qos=1):
        if self.camera:
            self.destroy_publisher(self.camera)
            self.pause(0.3)
        self.camera = self.publisher(kind, "camera/image_raw", qos)

    def publisher(self, kind, topic, qos=10):
        publisher = self.create_publisher(kind, topic, qos)
        self.wait_for(publisher.get_subscription_count, f"a subscriber on {topic}")
        self.pause(0.2)  # the other side matches a moment later
        return publisher

    def send(self, message):
        """Publishes one frame and returns its status."""
        if not self.camera:
            self.open_camera(type(message))
        self.statuses.clear()

        def answer():
            return next((status for status in self.statuses if status.header == message.header), None)

        # Discovery ends at different times on the two sides, so a new camera's first frame may go unheard.
        for _ in range(0 if self.camera is self._heard else 5):
            self.camera.publish(message)
            with suppress(TimeoutError):
                status, self._heard = self.wait_for(answer, "a first status", 3), self.camera
                return status
        self.camera.publish(message)
        return self.wait_for(answer, "a status", 15)

    def show(self, frame, number):
        return self.send(to_image(frame, header(number)))

    def lock_on(self, drive, label=""):
        self.show(drive[0][0], 0)
        answer = self.set_target(drive[0][1], label=label)
        assert answer.success, answer.message
        return answer.id

    def diagnostic(self, text, task="tracking"):
        """Waits for a report of this rig's tracker, or of another task, that says the text."""
        self._reports.clear()

        def matching():
            ours = (s for report in self._reports for s in report.status if self.get_namespace()[1:] in s.name)
            return next((status for status in ours if text in status.message and status.name.endswith(task)), None)

        return self.wait_for(matching, f"a diagnostic with {text!r}", 20)


def status_box(status):
    return status.x, status.y, status.width, status.height
