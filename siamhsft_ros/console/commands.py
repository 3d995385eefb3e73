"""What an operator can ask of the tracker."""

from typing import Annotated, Literal

from pydantic import Field

from siamhsft_ros.core.schema import Schema

Fraction = Annotated[float, Field(ge=0, le=1)]
MAX_LABEL_LENGTH = 4096  # only bounds the message; the tracker has its own limit, and names it


class Command(Schema):
    """The fields are those of srv/ConsoleCommand.srv."""

    action: Literal["hold", "pick", "clear", "restore", "rename"]
    track: str = Field(max_length=64)
    deadline: float
    picture: float = 0.0
    place: list[Fraction] = Field([], max_length=4)
    label: str = Field("", max_length=MAX_LABEL_LENGTH)


class Refusal(ValueError):
    """Why a command changed nothing, in an operator's words."""
