"""The default model's backbone."""

import torch
from torch import Tensor, nn

from siamhsft_ros.models.backbones import Backbone
from siamhsft_ros.models.layers import conv_norm


class InvertedBottleneck(nn.Module):
    """MobileNetV4's block: depthwise, expand, depthwise, project. A kernel of 0 omits its layer."""

    def __init__(self, inputs: int, hidden: int, outputs: int, start: int, middle: int, stride: int = 1) -> None:
        super().__init__()
        self.dw_start = conv_norm(inputs, inputs, start, groups=inputs, relu=False) if start else nn.Identity()
        self.pw_exp = conv_norm(inputs, hidden)
        self.dw_mid = conv_norm(hidden, hidden, middle, stride, groups=hidden) if middle else nn.Identity()
        self.pw_proj = conv_norm(hidden, outputs, relu=False)
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + y if self.residual else y


class MobileNetV4(Backbone):
    """MobileNetV4-conv-small up to stride 16. Its stride-8 level keeps colour and fine detail."""

    channels = (64, 96, 96)
    strides = (8, 16, 16)

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_norm(3, 32, 3, 2)
        self.stride4 = nn.Sequential(conv_norm(32, 32, 3, 2), conv_norm(32, 32))
        self.stride8 = nn.Sequential(conv_norm(32, 96, 3, 2), conv_norm(96, 64))
        self.stride16 = nn.Sequential(
            InvertedBottleneck(64, 192, 96, start=5, middle=5, stride=2),
            *(InvertedBottleneck(96, 192, 96, start=0, middle=3) for _ in range(4)),
            InvertedBottleneck(96, 384, 96, start=3, middle=0),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        f3 = self.stride8(self.stride4(self.stem(pixels)))
        f4 = self.stride16[:3](f3)
        return f3, f4, self.stride16[3:](f4)

    def early_layers(self) -> nn.Module:
        return nn.ModuleList([self.stem, self.stride4])

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        renames = {
            "conv_stem.": "stem.0.",
            "blocks.0.": "stride4.",
            "blocks.1.": "stride8.",
            "blocks.2.": "stride16.",
            ".conv.": ".0.",
            ".bn1.": ".1.",
            "bn1.": "stem.1.",
            ".bn.": ".1.",
        }
        published = load_file(hf_hub_download("timm/mobilenetv4_conv_small.e2400_r224_in1k", "model.safetensors"))
        weights = {}
        for name, tensor in published.items():
            for theirs, ours in renames.items():
                name = name.replace(theirs, ours)
            weights[name] = tensor
        # Fold ImageNet's RGB normalisation into the stem, which then reads raw BGR.
        mean = 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
        deviation = 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
        kernel = weights["stem.0.weight"] / deviation
        weights["stem.1.running_mean"] += (kernel * mean).sum((1, 2, 3))
        weights["stem.0.weight"] = kernel.flip(1)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
