"""Bytes to and from a pymavlink URL. A thread waits for them, and reopens a connection that was lost."""

import re
import select
import socket
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from pymavlink import mavutil

from siamhsft_ros.mavlink.incidents import Incidents
from siamhsft_ros.mavlink.optional import require

SCHEMES = "udp", "udpin", "udpout", "udpbcast", "tcp", "tcpin"
NETWORK_URL = re.compile(rf"(?:(?P<scheme>{'|'.join(SCHEMES)}):)?(?P<host>[\w.-]+):(?P<port>\d+)")
SERIAL_URL = re.compile(r"(?P<device>/[^,]+)(?:,(?P<baud>[1-9]\d{2,7}))?")
DEFAULT_BAUD = 115200
RETRY_SECONDS = 0.5
FORGET_PEER_SECONDS = 10.0
READ_BYTES = 4096
BACKLOG_BYTES = 1 << 16  # the largest datagram, and a fraction of a second's work


class Transport:
    """`on_arrival` is called from the thread. `clock` stamps what arrives."""

    def __init__(
        self, url: str, clock: Callable[[], float], on_arrival: Callable[[], None], incidents: Incidents
    ) -> None:
        self.url = url.strip()
        self.problem = ""
        self._clock, self._on_arrival, self._incidents = clock, on_arrival, incidents
        self._open = _opener(self.url)
        self._connection: Any = None
        self._backlog: deque[tuple[bytes, float]] = deque()
        self._backlog_bytes = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        if not self.url.startswith(("tcp:", "/")):  # those may appear later, but a port that is taken stays so
            try:
                self._connection = self._open()
            except OSError as error:
                raise OSError(f"cannot open url {self.url}: {error}") from None
        self._thread = threading.Thread(target=self._read_until_closed, daemon=True)
        self._thread.start()

    def write(self, data: bytes) -> None:
        """Never waits. What cannot be sent is lost, as on a radio."""
        with self._lock:
            if self._connection:
                self._connection.write(data)

    def take(self) -> tuple[bytes, float] | None:
        """The oldest bytes that wait, with the time of their arrival."""
        with self._lock:
            if not self._backlog:
                return None
            self._backlog_bytes -= len(self._backlog[0][0])
            return self._backlog.popleft()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1.0)  # a TCP connect cannot be interrupted

    def _read_until_closed(self) -> None:
        while not self._closed.is_set():
            try:
                self._connection = self._connection or self._open()
                self.problem = ""
                self._read()
            except (OSError, ValueError) as error:  # pyserial refuses a baud rate with a ValueError
                self.problem = f"No connection to {self.url}: {error}. Trying again"
                self._disconnect()
                self._closed.wait(RETRY_SECONDS)
        self._disconnect()

    def _read(self) -> None:
        connection, descriptor = self._connection, self._connection.fd
        if not select.select([descriptor], [], [], 0.1)[0]:
            return
        with self._lock:
            data = connection.recv(READ_BYTES)
            if data:
                self._keep(data)
            elif connection.fd == descriptor:  # otherwise a client was accepted
                _after_empty_read(connection)
        if data:
            self._on_arrival()

    def _keep(self, data: bytes) -> None:
        self._backlog.append((data, self._clock()))
        self._backlog_bytes += len(data)
        while self._backlog_bytes > BACKLOG_BYTES:
            self._backlog_bytes -= len(self._backlog.popleft()[0])
            self._incidents.add(f"A flood on {self.url}: more arrives than can be read, and the oldest is dropped")

    def _disconnect(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None


def _after_empty_read(connection: Any) -> None:
    """pymavlink itself would go on reading a stream that has ended."""
    if isinstance(connection, mavutil.mavtcpin):
        if connection.port:
            connection.port.close()
        connection.port, connection.fd = None, connection.listen.fileno()
    elif not isinstance(connection, mavutil.mavudp):
        raise ConnectionError("the other side hung up")


def _opener(url: str) -> Callable[[], Any]:
    """Checks the URL first, since pymavlink would also replay a log or run a program of that name."""
    if serial := SERIAL_URL.fullmatch(url):
        require("serial", "pyserial", "A serial link")
        return lambda: _open_serial(serial["device"], int(serial["baud"] or DEFAULT_BAUD))
    network = NETWORK_URL.fullmatch(url)
    if not network or not 0 < int(network["port"]) < 65536 or network["host"] in SCHEMES:
        raise ValueError(
            f"url {url!r} is not understood. Write udpin:HOST:PORT, udpout:HOST:PORT, udpbcast:HOST:PORT, "
            "tcp:HOST:PORT, tcpin:HOST:PORT or /dev/DEVICE,BAUD, with a port from 1 to 65535 and no //"
        )
    return lambda: _open_network(network["scheme"] or "udpin", network["host"], network["port"])


def _open_network(scheme: str, host: str, port: str) -> Any:
    address = socket.gethostbyname(host)  # here, or each write would wait for a name that is unknown
    return mavutil.mavlink_connection(f"{scheme}:{address}:{port}", retries=0, udp_timeout=FORGET_PEER_SECONDS)


def _open_serial(device: str, baud: int) -> Any:
    connection = mavutil.mavserial(device, baud)
    connection.port.write_timeout = 0.002  # a full buffer must not hold up the node
    return connection
