"""The shape of a network, as configs and checkpoints state it."""

from typing import Any

import numpy as np
from pydantic import Field, model_validator

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.layouts import BoxLayout
from siamhsft_ros.core.schema import Schema
from siamhsft_ros.core.specs import CROP_STEP, DEFAULT_MODEL, SPECS, ModelSpec


class Architecture(Schema):
    """Keys that are left out come from the network's spec."""

    network: str
    backbone: str
    crop_size: int = Field(ge=64, le=512)
    width: int = Field(ge=8, le=512, multiple_of=8)
    narrow_size: int = Field(0, ge=0, description="of the crop's middle, if it was trained to search that alone too")
    refinement_blocks: int = Field(0, ge=0, le=16, description="residual blocks after the fusion")
    # The blocks that table 1 of the SiamHSFT paper removes.
    fusion: bool = True
    sparse_attention: bool = True
    modulation: bool = True

    @property
    def spec(self) -> ModelSpec:
        return SPECS[self.network]

    @property
    def layout(self) -> BoxLayout:
        return self.spec.layout(self.crop_size, self.width)

    @property
    def quantised_modules(self) -> tuple[str, ...]:
        return (*self.spec.quantised, "refinement") if self.refinement_blocks else self.spec.quantised

    @property
    def crop_sizes(self) -> tuple[int, ...]:
        return (self.crop_size, self.narrow_size) if self.narrow_size else (self.crop_size,)

    def blank_inputs(self, crop_size: int | None = None) -> list[Array]:
        """What an engine takes: a crop, then each level's template."""
        size = crop_size or self.crop_size
        crop = np.zeros((1, size, size, 3), np.uint8)
        return [crop, *(np.zeros(shape, np.float32) for shape in self.layout.input_shapes)]

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        network = str(values.get("network", DEFAULT_MODEL))
        if network not in SPECS:
            raise ValueError(f"unknown network {network!r}; choose from {', '.join(SPECS)}")
        spec = SPECS[network]
        defaults = {"backbone": spec.backbone, "crop_size": spec.crop_size, "width": spec.width}
        return {"network": network, **defaults, **values}

    @model_validator(mode="after")
    def _fits_network(self) -> "Architecture":
        spec = self.spec
        if self.crop_size <= spec.crop_base or (self.crop_size - spec.crop_base) % CROP_STEP:
            rule = f"exceed {spec.crop_base} by" if spec.crop_base else "be"
            raise ValueError(f"crop_size of {self.network} must {rule} a multiple of {CROP_STEP}")
        if self.narrow_size and not spec.narrow_losses:
            raise ValueError(f"{self.network} cannot have a narrow_size")
        if self.narrow_size and (
            self.narrow_size >= self.crop_size or (self.crop_size - self.narrow_size) % (2 * CROP_STEP)
        ):
            raise ValueError(f"narrow_size must be less than crop_size by a multiple of {2 * CROP_STEP}")
        if self.refinement_blocks and not spec.can_refine:
            raise ValueError(f"{self.network} cannot have refinement_blocks")
        if self.width % spec.heads:
            raise ValueError(f"width of {self.network} must be a multiple of its {spec.heads} heads")
        if not spec.has_ablations and not (self.fusion and self.sparse_attention and self.modulation):
            raise ValueError(f"{self.network} has no fusion, sparse_attention or modulation to switch off")
        return self
