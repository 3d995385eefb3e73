"""The common message set in MAVLink 2. pymavlink's own default is MAVLink 1, which has no cameras."""

from typing import Any, NamedTuple

from pymavlink.dialects.v20 import common as mav

__all__ = ["Address", "Message", "mav", "name_of_command"]

Message = Any  # one of pymavlink's generated classes


class Address(NamedTuple):
    system: int
    component: int

    @classmethod
    def of(cls, message: Message) -> "Address":
        return cls(message.get_srcSystem(), message.get_srcComponent())

    def __str__(self) -> str:
        return f"{self.system}/{self.component}"


def name_of_command(number: int) -> str:
    entry = mav.enums["MAV_CMD"].get(number)
    return entry.name.removeprefix("MAV_CMD_") if entry else f"command {number}"
