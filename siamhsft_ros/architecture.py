"""The shape of a network, as configs and checkpoints state it."""

from pydantic import Field

from siamhsft_ros.schema import Schema


class Architecture(Schema):
    backbone: str = "mobilenetv4"
    crop_size: int = Field(160, ge=64, le=512, multiple_of=16)
    width: int = Field(64, ge=8, le=512, multiple_of=8)
