"""The U-Net generator and the PatchGAN discriminator, and their conversion to stored arrays."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from shopsearch.core.arrays import Array
from shopsearch.core.sketch import keys

SKETCH_CHANNELS = 5  # the lines, their interior, and an RGB color for the interior


def _build_down_block(level: int, channels: tuple[int, int]) -> nn.Sequential:
    norm = nn.BatchNorm2d(channels[1]) if level else nn.Identity()
    return nn.Sequential(nn.Conv2d(*channels, 4, 2, 1, bias=not level), norm, nn.LeakyReLU(0.2))


def _build_up_block(level: int, channels: tuple[int, int]) -> nn.Sequential:
    in_channels = channels[0] * (2 if level else 1)  # The bottleneck has no skip connection.
    convolution = nn.ConvTranspose2d(in_channels, channels[1], 4, 2, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels[1]), nn.ReLU())


class UNetGenerator(nn.Module):
    """Map sketches (n, 5, size, size) to images (n, 3, size, size) in [-1, 1]."""

    def __init__(self, base_channels: int, depth: int) -> None:
        super().__init__()
        widths = [base_channels * min(2**level, 8) for level in range(depth)]
        down_channels, up_channels = pairwise([SKETCH_CHANNELS, *widths]), pairwise(widths[::-1])
        self.encoder = nn.ModuleList(map(_build_down_block, range(depth), down_channels))
        self.decoder = nn.ModuleList(map(_build_up_block, range(depth - 1), up_channels))
        convolution = nn.Conv2d(2 * base_channels, 12, 3, 1, 1)
        self.output_layer = nn.Sequential(convolution, nn.PixelShuffle(2), nn.Tanh())

    def forward(self, sketches: torch.Tensor) -> torch.Tensor:
        skip_connections = [sketches]
        for block in self.encoder:
            skip_connections.append(block(skip_connections[-1]))
        features = skip_connections.pop()
        for block in self.decoder:
            features = torch.cat([block(features), skip_connections.pop()], dim=1)
        return self.output_layer(features)


class PatchDiscriminator(nn.Module):
    """Map sketches and images to a logit for each overlapping patch."""

    def __init__(self, base_channels: int) -> None:
        super().__init__()
        widths = [SKETCH_CHANNELS + 3, base_channels, 2 * base_channels, 4 * base_channels]
        blocks = map(_build_down_block, range(3), pairwise(widths))
        self.layers = nn.Sequential(*blocks, nn.Conv2d(widths[-1], 1, 3, 1, 1))

    def forward(self, sketches: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        return self.layers(torch.cat([sketches, images.to(sketches.dtype)], dim=1)).float()


def to_tensor(images: Array, device: str) -> torch.Tensor:
    """Convert (n, size, size, channels) uint8 to (n, channels, size, size) in [-1, 1]."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2) / 127.5 - 1


def export_state(state: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    return {
        _get_stored_key(name): np.array(t.cpu().numpy(), order="C") for name, t in state.items()
    }


def load_state(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    names = module.state_dict()
    module.load_state_dict({name: torch.tensor(arrays[_get_stored_key(name)]) for name in names})


def _get_stored_key(name: str) -> str:
    return ".".join(keys.MODULES.get(part, part) for part in name.split("."))
