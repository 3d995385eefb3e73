"""The shape of a network, as configs and checkpoints state it."""

from typing import Any

from pydantic import Field, model_validator

from siamhsft_ros.schema import Schema

TEMPLATE_SIZE = 127  # pixels, in both papers
DEFAULTS = {
    "siamhsft": {"backbone": "mobilenetv4", "crop_size": 160, "width": 64},
    "siamhsft-alexnet": {"backbone": "alexnet", "crop_size": 287, "width": 192},
    "siamadn": {"backbone": "densenet", "crop_size": 255, "width": 64},
}
HEADS = 6  # of siamhsft-alexnet's attention


class Architecture(Schema):
    """Keys that are left out take the network's DEFAULTS."""

    network: str
    backbone: str
    crop_size: int = Field(ge=64, le=512)
    width: int = Field(ge=8, le=512, multiple_of=8)
    # The blocks that table 1 of the SiamHSFT paper removes.
    fusion: bool = True
    sparse_attention: bool = True
    modulation: bool = True

    @property
    def compact(self) -> bool:
        """Whether blocks take their cut-down form, or the published one."""
        return self.network == "siamhsft"

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        network = str(values.get("network", "siamhsft"))
        if network not in DEFAULTS:
            raise ValueError(f"unknown network {network!r}; choose from {', '.join(DEFAULTS)}")
        return {"network": network, **DEFAULTS[network], **values}

    @model_validator(mode="after")
    def _fits_network(self) -> "Architecture":
        if self.compact and self.crop_size % 16:
            raise ValueError("crop_size must be a multiple of 16")
        if not self.compact and (self.crop_size <= TEMPLATE_SIZE or (self.crop_size - TEMPLATE_SIZE) % 16):
            raise ValueError(f"crop_size of {self.network} must exceed {TEMPLATE_SIZE} by a multiple of 16")
        if self.network == "siamhsft-alexnet" and self.width % HEADS:
            raise ValueError(f"width of {self.network} must be a multiple of its {HEADS} heads")
        if self.network == "siamadn" and not (self.fusion and self.sparse_attention and self.modulation):
            raise ValueError("siamadn has no fusion, sparse_attention or modulation to switch off")
        return self
