"""Network cameras on loopback. Each frame shows its own number."""

import base64
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av
import cv2
from recordings import numbered

PASSWORD = "s3cr@t#/?word"


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class HttpCamera(ThreadingHTTPServer):
    """Motion JPEG behind a password, from the number `first` on. With `last`, it then falls silent."""

    def __init__(self, port, first=0, last=None):
        super().__init__(("127.0.0.1", port), _Handler)
        self.first, self.last, self.is_off = first, last, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def __exit__(self, *_):
        self.is_off.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        is_known = self.headers["Authorization"] == "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        self.send_response(200 if is_known else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for number in count(self.server.first) if is_known else ():
                jpeg = cv2.imencode(".jpg", numbered(min(number, self.server.first + 99)))[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                if self.server.is_off.wait(None if number == self.server.last else 0.03):
                    return


class Sender(threading.Thread):
    """Sends frames of one number to an address, as an encoder on an aircraft does."""

    def __init__(self, url, container, number, codec="libx264"):
        super().__init__()
        self._job, self._is_off = (url, container, number, codec), threading.Event()

    def __enter__(self):
        self.start()

    def __exit__(self, *_):
        self._is_off.set()
        self.join()

    def run(self):
        url, form, number, codec = self._job
        options = {"g": "5", "tune": "zerolatency", "preset": "ultrafast"}
        options |= {"x265-params": "log-level=none:repeat-headers=1"} if codec == "libx265" else {}
        muxing = {"rtsp_transport": "tcp"} if form == "rtsp" else {}
        with suppress(av.FFmpegError), av.open(url, "w", form, container_options=muxing) as container:
            stream = container.add_stream(codec, 25, options, width=128, height=96)
            stream.codec_context.flags &= ~av.codec.context.Flags.global_header if form == "rtp" else -1
            for tick in count():
                frame = av.VideoFrame.from_ndarray(numbered(number), "bgr24")
                frame.pts = tick
                container.mux(stream.encode(frame))
                if self._is_off.wait(0.04):
                    return
