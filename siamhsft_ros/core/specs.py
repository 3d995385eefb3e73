"""The one table of models. It names their torch code, so reading it imports none."""

from collections.abc import Callable
from dataclasses import dataclass

from siamhsft_ros.core.layouts import BoxLayout, Level, PatchLayout, PickLayout

DEFAULT_MODEL = "siamhsft"
PICKER = "picker"  # follows nothing; it turns a click or a loose box into a box, for every model
TEMPLATE_SIZE = 127  # pixels, in both papers
CROP_STEP = 16  # pixels; a crop's side exceeds its spec's `crop_base` by a multiple of this


@dataclass(frozen=True)
class ModelSpec:
    backbone: str  # this and the next two are the defaults of an Architecture
    crop_size: int
    width: int
    layout: Callable[[int, int], BoxLayout]  # from crop size and width: the template's shape, and the reach
    builder: str  # the Network, as module:name
    losses: str  # the function from an Outcome to named losses, as module:name
    quantised: tuple[str, ...]  # modules that run in int8; large convolutions elsewhere do too
    narrow_losses: str | None = None  # likewise, if the network can also search just the crop's middle
    crop_base: int = 0
    heads: int = 1  # of attention
    has_ablations: bool = True
    can_refine: bool = False


SPECS = {
    "siamhsft": ModelSpec(
        backbone="mobilenetv4",
        crop_size=160,
        width=64,
        layout=lambda crop_size, width: BoxLayout(tuple(Level(name, 5, width) for name in "345")),
        builder="siamhsft_ros.models.siamhsft:CompactSiamHSFT",
        losses="siamhsft_ros.training.losses:compact_losses",
        narrow_losses="siamhsft_ros.training.losses:compact_head_losses",
        quantised=("backbone", "deform_features"),
        can_refine=True,
    ),
    "siamhsft-alexnet": ModelSpec(
        backbone="alexnet",
        crop_size=287,
        width=192,
        layout=lambda crop_size, width: PatchLayout(
            (Level("3", 10, 256), Level("4", 8, 256), Level("5", 6, 256)), crop_size=crop_size
        ),
        builder="siamhsft_ros.models.siamhsft:PublishedSiamHSFT",
        losses="siamhsft_ros.training.losses:published_losses",
        quantised=("backbone",),
        crop_base=TEMPLATE_SIZE,
        heads=6,
    ),
    "siamadn": ModelSpec(
        backbone="densenet",
        crop_size=255,
        width=64,
        layout=lambda crop_size, width: PatchLayout((Level("", 8, width),), crop_size=crop_size),
        builder="siamhsft_ros.models.siamadn:SiamADN",
        losses="siamhsft_ros.training.corner_losses:corner_losses",
        quantised=("backbone", "deform_features"),
        crop_base=TEMPLATE_SIZE,
        has_ablations=False,
    ),
    PICKER: ModelSpec(
        backbone="mobilenetv4",
        crop_size=160,
        width=64,
        layout=lambda crop_size, width: PickLayout(
            tuple(Level(name, 5, width) for name in "345"), grids=(crop_size // 8, crop_size // 16, crop_size // 16)
        ),
        builder="siamhsft_ros.models.picker:PickingSiamHSFT",
        losses="siamhsft_ros.training.losses:compact_head_losses",
        quantised=("backbone", "deform_features"),
        can_refine=True,
    ),
}
