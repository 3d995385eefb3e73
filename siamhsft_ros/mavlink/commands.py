"""The command protocol: what is addressed to us, and its acknowledgement."""

import math
from collections.abc import Callable
from typing import NamedTuple

from siamhsft_ros.mavlink.dialect import Address, Message, mav, name_of_command
from siamhsft_ros.mavlink.link import Link

COMMANDS_A_SECOND, BURST = 50.0, 100.0  # for each sender
TEXT_BYTES, LONGEST_TEXT = 50, 150
TEXT_PAUSE_SECONDS = 0.5
TRACKING_COMMANDS = POINT, RECTANGLE, STOP = (
    mav.MAV_CMD_CAMERA_TRACK_POINT,
    mav.MAV_CMD_CAMERA_TRACK_RECTANGLE,
    mav.MAV_CMD_CAMERA_STOP_TRACKING,
)


class Command(NamedTuple):
    number: int
    parameters: tuple[float, ...]
    sender: Address
    is_broadcast: bool
    is_retry: bool

    @classmethod
    def of(cls, message: Message) -> "Command":
        """From a COMMAND_LONG or a COMMAND_INT."""
        is_long = message.id == mav.MAVLINK_MSG_ID_COMMAND_LONG
        fifth = message.param5 if is_long else 0.0 if message.x == 2**31 - 1 else message.x
        parameters = message.param1, message.param2, message.param3, message.param4, fifth
        is_retry = is_long and message.confirmation > 0
        return cls(message.command, parameters, Address.of(message), not message.target_component, is_retry)

    def whole(self, index: int) -> int:
        """A parameter as an integer. NaN, by which some senders mark one as unused, counts as 0."""
        value = self.parameters[index]
        if math.isinf(value):
            raise Refusal(mav.MAV_RESULT_DENIED, f"parameter {index + 1} is infinite")
        return 0 if math.isnan(value) else round(value)


class Refusal(Exception):
    def __init__(self, result: int, reason: str = "") -> None:
        self.result, self.reason = result, reason


Handler = Callable[[Command, float], None]  # acknowledges, now or later, or raises a Refusal


class CommandServer:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.handlers: dict[int, Handler] = {}
        self._budgets: dict[Address, tuple[float, float]] = {}
        self._text_time, self._text_id = -math.inf, 0

    def handle(self, message: Message, now: float) -> None:
        ours = self._link.address
        if message.target_system not in (0, ours.system) or message.target_component not in (0, ours.component):
            if message.command in TRACKING_COMMANDS:
                to, name = Address(message.target_system, message.target_component), name_of_command(message.command)
                self._link.incidents.add(f"Ignored {name}, which was for {to}. This camera is {ours}")
            return
        command = Command.of(message)
        try:
            if command.number not in self.handlers:
                raise Refusal(mav.MAV_RESULT_UNSUPPORTED)
            if command.number != STOP:
                self._spend(command.sender, now)
            self.handlers[command.number](command, now)
        except Refusal as refusal:
            # What went to all components and is nothing to us is another's to answer.
            if refusal.reason or not command.is_broadcast:
                self.refuse(command, refusal, now)

    def acknowledge(self, command: Command, result: int = mav.MAV_RESULT_ACCEPTED) -> None:
        progress = 255 if result == mav.MAV_RESULT_IN_PROGRESS else 0  # 255 is "unknown"
        self._link.send(mav.MAVLink_command_ack_message(command.number, result, progress, 0, *command.sender))

    def refuse(self, command: Command, refusal: Refusal, now: float) -> None:
        self.acknowledge(command, refusal.result)
        if refusal.reason:
            name = name_of_command(command.number)
            self._link.incidents.add(f"Refused {name} from {command.sender}: {refusal.reason}")
            self.tell_operator(refusal.reason, now)

    def tell_operator(self, text: str, now: float) -> None:
        if now - self._text_time < TEXT_PAUSE_SECONDS:
            return
        data = f"Tracker: {text}".encode("ascii", "replace")[:LONGEST_TEXT]
        self._text_time, self._text_id = now, self._text_id % 0xFFFF + 1
        text_id = self._text_id if len(data) >= TEXT_BYTES else 0
        for number, start in enumerate(range(0, len(data) + 1, TEXT_BYTES)):  # the last chunk must be short
            chunk = data[start : start + TEXT_BYTES]
            self._link.send(mav.MAVLink_statustext_message(mav.MAV_SEVERITY_WARNING, chunk, text_id, number))

    def _spend(self, sender: Address, now: float) -> None:
        """Answers are longer than commands, so a flood would otherwise fill a slow link."""
        left, since = self._budgets.get(sender, (BURST, now))
        left = min(left + (now - since) * COMMANDS_A_SECOND, BURST)
        self._budgets[sender] = left - 1 if left >= 1 else left, now
        if left < 1:
            raise Refusal(mav.MAV_RESULT_TEMPORARILY_REJECTED, f"a flood: over {COMMANDS_A_SECOND:g} commands a second")
