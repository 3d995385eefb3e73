"""A ground station, and a vehicle with a gimbal, that speak through pymavlink's own parser.

The vehicle has the habits of PX4 or of ArduPilot that matter to a camera. Nothing here reads a clock.
"""

import math
import select
import socket
from contextlib import suppress
from types import SimpleNamespace

import av
import numpy as np
from pymavlink.dialects.v20 import common as mav
from pymavlink.quaternion import QuaternionBase

CAMERA = 1, 100
HOME = 47.0, 8.0, 400.0
METRES_A_DEGREE = 111170.8, 76056.0  # of latitude and of longitude on WGS 84, at 47 degrees north
POINT, RECTANGLE, STOP = 2004, 2005, 2010


def metres_from_home(message):
    """East and north."""
    return np.array([message.lon / 1e7 - HOME[1], message.lat / 1e7 - HOME[0]]) * METRES_A_DEGREE[::-1]


class Peer:
    def __init__(self, write, system, component):
        self.output = SimpleNamespace(write=write)
        self.mav = mav.MAVLink(self.output, system, component)
        self.mav.robust_parsing = True
        self.heard = []

    def sign(self, key, timestamp):
        self.mav.signing.secret_key, self.mav.signing.timestamp, self.mav.signing.sign_outgoing = key, timestamp, True

    def receive(self, data):
        messages = self.mav.parse_buffer(data) or []
        self.heard += messages
        return messages

    def got(self, name):
        return [message for message in self.heard if message.get_type() == name]

    def commands(self, number):
        return [message for message in self.got("COMMAND_LONG") if message.command == number]


class Station(Peer):
    def __init__(self, write, system=255):
        super().__init__(write, system, 190)

    def command(self, number, *parameters, to=CAMERA, confirmation=0):
        self.mav.command_long_send(*to, number, confirmation, *(*parameters, *[0] * 7)[:7])

    def results(self):
        return [answer.result for answer in self.got("COMMAND_ACK")]

    def texts(self):
        return "".join(chunk.text for chunk in self.got("STATUSTEXT"))


class Vehicle(Peer):
    """PX4 passes on what its gimbal, component 154, reports. ArduPilot reports for its mount number 1."""

    def __init__(self, write, firmware="px4"):
        super().__init__(write, 1, 1)
        self.is_px4 = firmware == "px4"
        self.device_id = 154 if self.is_px4 else 1
        self.gimbal_mav = mav.MAVLink(self.output, 1, 154) if self.is_px4 else self.mav
        self.position, self.velocity = np.array([0.0, 0.0, 40.0]), np.zeros(3)  # east, north and up from home
        self.attitude = [0.0, 0.0, 0.0]  # roll, pitch and heading
        self.gimbal_pitch, self.gimbal_yaw = -0.5, 0.0  # from the horizon, and from north
        self.configure_result = mav.MAV_RESULT_ACCEPTED
        self.now = 0.0
        self.reboot(-100.0)

    def reboot(self, at):
        self.booted_at, self.owner, self.rates = at, (0, 0), (0.0, 0.0)
        self._intervals, self._due = {(1, 0): 1.0, (1, 281): 5.0, (self.gimbal_mav.srcComponent, 0): 1.0}, {}

    def receive(self, data):
        for message in super().receive(data):
            sender = message.get_srcSystem(), message.get_srcComponent()
            if message.get_type() == "COMMAND_LONG" and message.target_system == 1:
                self._obey(message, sender)
            elif message.get_type() == "TIMESYNC" and not message.tc1:
                self.mav.timesync_send(round((self.now - self.booted_at) * 1e9), message.ts1)
            elif message.get_type() == "GIMBAL_MANAGER_SET_ATTITUDE":
                is_addressed = message.target_component == 1 and message.gimbal_device_id in (0, self.device_id)
                if is_addressed and (sender == self.owner if self.is_px4 else math.isnan(message.q[0])):
                    self.rates = message.angular_velocity_y, message.angular_velocity_z

    def _obey(self, command, sender):
        if command.command == mav.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._intervals[command.target_component, int(command.param1)] = command.param2 / 1e6
            self._due.pop((command.target_component, int(command.param1)), None)
        elif command.command == mav.MAV_CMD_REQUEST_MESSAGE and command.param1 == 280:
            self.mav.gimbal_manager_information_send(self._milliseconds, 0, self.device_id, *[0] * 6)
        elif command.command == mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE and self.configure_result is not None:
            if command.param1 == -3 and self.is_px4:
                self.owner = tuple(
                    0 if ours == theirs else ours for ours, theirs in zip(self.owner, sender, strict=True)
                )
            elif command.param1 == -3:
                self.owner = (0, 0) if self.owner == sender else self.owner
            elif not self.configure_result:
                self.owner = int(command.param1), int(command.param2)
            self.mav.command_ack_send(command.command, self.configure_result, 0, 0, *sender)

    @property
    def _milliseconds(self):
        return round((self.now - self.booted_at) * 1000)

    def step(self, now):
        self.now = now
        for stream, interval in list(self._intervals.items()):
            if now >= self._due.get(stream, now):
                self._due[stream] = max(self._due.get(stream, now) + interval, now)
                self._send(*stream)

    def _send(self, component, message_id):
        if (component, message_id) == (1, 0):
            autopilot = mav.MAV_AUTOPILOT_PX4 if self.is_px4 else mav.MAV_AUTOPILOT_ARDUPILOTMEGA
            self.mav.heartbeat_send(mav.MAV_TYPE_QUADROTOR, autopilot, 0, 0, mav.MAV_STATE_ACTIVE)
        elif message_id == 0:
            self.gimbal_mav.heartbeat_send(mav.MAV_TYPE_GIMBAL, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE)
        elif (component, message_id) == (1, 31):
            self.mav.attitude_quaternion_send(self._milliseconds, *QuaternionBase(self.attitude).q, 0, 0, 0)
        elif (component, message_id) == (1, 33):
            (east, north, up), speeds = self.position, np.round(self.velocity[[1, 0, 2]] * [100, 100, -100])
            degrees = HOME[0] + north / METRES_A_DEGREE[0], HOME[1] + east / METRES_A_DEGREE[1]
            place = [*(round(value * 1e7) for value in degrees), round((HOME[2] + up) * 1000), round(up * 1000)]
            self.mav.global_position_int_send(self._milliseconds, *place, *map(int, speeds), 65535)
        elif (component, message_id) == (1, 281):
            self.mav.gimbal_manager_status_send(self._milliseconds, 0, self.device_id, *self.owner, 0, 0)
        elif (component, message_id) == (self.gimbal_mav.srcComponent, 285):
            # The gimbal has a clock of its own. ArduPilot sets the yaw lock, and yet measures from the heading.
            stamp, flags = (self._milliseconds + 7000, 28 | 64) if self.is_px4 else (self._milliseconds, 28 | 32)
            yaw = self.gimbal_yaw - (0 if self.is_px4 else self.attitude[2])
            attitude = QuaternionBase([0, self.gimbal_pitch, yaw]).q.tolist()
            unknown = math.nan
            self.gimbal_mav.gimbal_device_attitude_status_send(
                0, 0, stamp, flags, attitude, unknown, unknown, unknown, 0, unknown, unknown, int(not self.is_px4)
            )


def free_port():
    with socket.socket() as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        stream.bind(("127.0.0.1", 0))
        datagrams.bind(stream.getsockname())
        return stream.getsockname()[1]


class RtpViewer:
    """Decodes H.264 over RTP (RFC 6184) with no session description, as a station must."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.url = f"udp://127.0.0.1:{self.socket.getsockname()[1]}"
        self._decoder, self._units = av.CodecContext.create("h264", "r"), b""
        self.last = None

    def close(self):
        self.socket.close()

    def pictures(self):
        pictures = []
        while select.select([self.socket], [], [], 0.02)[0]:
            packet = self.socket.recv(2000)
            assert packet[1] & 127 == 96 and len(packet) <= 1400
            self._units += _nal_units(packet[12:])
            if packet[1] & 128:  # the marker of a picture's last packet
                with suppress(av.InvalidDataError):
                    frames = self._decoder.decode(av.Packet(self._units))
                    pictures += [frame.to_ndarray(format="bgr24") for frame in frames]
                self._units = b""
                break
        self.last = pictures[-1] if pictures else self.last
        return pictures


def _nal_units(payload):
    start, kind = b"\0\0\1", payload[0] & 31
    if kind == 28:  # a fragment
        return (start + bytes([payload[0] & 224 | payload[1] & 31]) if payload[1] & 128 else b"") + payload[2:]
    if kind != 24:
        return start + payload
    units, rest = b"", payload[1:]  # several in one
    while rest:
        end = 2 + int.from_bytes(rest[:2], "big")
        units, rest = units + start + rest[2:end], rest[end:]
    return units


class UdpLink:
    """A port on loopback for a node to send to. Every peer hears all that comes."""

    def __init__(self):
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.url = f"udpout:127.0.0.1:{self._socket.getsockname()[1]}"
        self._node = None

    def close(self):
        self._socket.close()

    def write(self, data):
        if self._node:
            self._socket.sendto(data, self._node)

    def deliver(self, *peers, patience=0):
        while select.select([self._socket], [], [], patience)[0]:
            data, self._node = self._socket.recvfrom(2000)
            patience = 0
            for peer in peers:
                peer.receive(data)
