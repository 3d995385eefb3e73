"""Who else is on the vehicle: whether they are heard, what their clocks say, and what they should stream."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from siamhsft_ros.mavlink.clocks import BootClock
from siamhsft_ros.mavlink.dialect import Address, Message, mav
from siamhsft_ros.mavlink.link import Link

SILENCE_SECONDS = 2.5  # two missed heartbeats
ASK_SECONDS = 2.0
MOST_ASKS = 3  # for a stream that flows, but more slowly than wished


@dataclass
class _Stream:
    asked_at: float = -math.inf
    asks: int = 0
    count: int = 0  # messages since the last look


@dataclass
class _Component:
    heard_at: float = -math.inf
    clock: BootClock = field(default_factory=BootClock)
    streams: defaultdict[int, _Stream] = field(default_factory=lambda: defaultdict(_Stream))


class Vehicle:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.autopilot: int | None = None
        self._components: defaultdict[int, _Component] = defaultdict(_Component)
        self._other_system: int | None = None
        self._syncs: dict[int, float] = {}  # the times of our requests, by the number that the answers repeat

    def hear(self, message: Message, arrival: float, now: float) -> bool:
        """Whether the message is from our vehicle."""
        sender = Address.of(message)
        is_autopilot = message.id == mav.MAVLINK_MSG_ID_HEARTBEAT and _is_autopilot(message)
        if sender.system != self._link.address.system:
            self._other_system = sender.system if is_autopilot else self._other_system
            return False
        if sender == self._link.address:
            self._link.incidents.add(f"Another component has our address, {sender}. Choose another component_id")
            return False
        component = self._components[sender.component]
        if now - component.heard_at > SILENCE_SECONDS:
            component.streams.clear()
        component.heard_at = now
        component.streams[message.id].count += 1
        if is_autopilot:
            self.autopilot = sender.component
        elif message.id == mav.MAVLINK_MSG_ID_TIMESYNC and message.tc1 and message.ts1 in self._syncs:
            component.clock.add_round_trip(self._syncs[message.ts1], message.tc1 / 1e9, arrival)
        return True

    def time_of(self, message: Message, arrival: float) -> float:
        """When the message was made, by the clock of `arrival`."""
        component = self._components[message.get_srcComponent()]
        restarts = component.clock.restarts
        time = component.clock.to_local(message.time_boot_ms / 1000, arrival)
        if component.clock.restarts != restarts:
            component.streams.clear()
            self._link.incidents.add(f"Component {Address.of(message)} has rebooted. Asking for its messages again")
        return time

    def restarts_of(self, component: int) -> int:
        return self._components[component].clock.restarts

    def is_heard(self, component: int | None, now: float) -> bool:
        return component is not None and now - self._components[component].heard_at < SILENCE_SECONDS

    def want(self, component: int | None, message_id: int, rate: float, now: float) -> None:
        """Asks at first, after a silence or a reboot, and again while the stream is missing or too slow."""
        if component is None or not self.is_heard(component, now):
            return
        stream = self._components[component].streams[message_id]
        if now - stream.asked_at < ASK_SECONDS:
            return
        if stream.count >= 0.8 * rate * (now - stream.asked_at):
            stream.asks = 0
        elif stream.asks < MOST_ASKS or not stream.count:
            stream.asks += 1
            to = Address(self._link.address.system, component)
            self._link.command(to, mav.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, round(1e6 / rate))
        stream.asked_at, stream.count = now, 0

    def synchronise(self, time: float) -> None:
        """`time` is by the clock of arrivals."""
        token = round(time * 1e9)
        self._syncs = {token: time}
        self._link.send(mav.MAVLink_timesync_message(0, token))

    def problem(self, now: float) -> str:
        if self.is_heard(self.autopilot, now):
            return ""
        if self.autopilot is not None:
            silence = now - self._components[self.autopilot].heard_at
            return f"The link to the autopilot is lost: nothing has come for {silence:.0f} s"
        if self._other_system:
            return f"The autopilot is system {self._other_system}, but system_id is {self._link.address.system}"
        return "No heartbeat from an autopilot. Check url, the baud rate and the autopilot's port"


def _is_autopilot(heartbeat: Message) -> bool:
    """Some gimbals and stations call themselves a generic autopilot."""
    others = (mav.MAV_TYPE_GCS, mav.MAV_TYPE_GIMBAL, mav.MAV_TYPE_CAMERA, mav.MAV_TYPE_ONBOARD_CONTROLLER)
    return heartbeat.autopilot != mav.MAV_AUTOPILOT_INVALID and heartbeat.type not in others
