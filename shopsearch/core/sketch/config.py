"""Sketch training hyperparameters, scaled to the device and the catalog size."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class SketchTrainingConfig:
    """Checkpoints store the fields in this order."""

    max_images: int
    sketch_count: int  # synthetic sketches encoded for the adapter
    held_out_count: int  # products used only to fit the fusion weight
    image_size: int
    base_channels: int
    depth: int
    batch_size: int
    step_count: int


MAX_EPOCHS = 150
CPU_CONFIG = SketchTrainingConfig(2000, 500, 100, 96, 32, depth=5, batch_size=8, step_count=4000)
GPU_CONFIG = SketchTrainingConfig(
    8000, 2000, 300, 256, 64, depth=7, batch_size=64, step_count=12000
)


def select_config(device: str, appearance_count: int) -> SketchTrainingConfig:
    config = CPU_CONFIG if device == "cpu" else GPU_CONFIG
    max_steps = config.step_count if get_autocast_dtype(device) else config.step_count // 2
    return replace(
        config,
        sketch_count=min(config.sketch_count, max(2 * appearance_count, 16)),
        held_out_count=min(config.held_out_count, max(appearance_count // 8, 1)),
        step_count=min(max_steps, max(200, appearance_count * MAX_EPOCHS // config.batch_size)),
    )


def get_autocast_dtype(device: str) -> "torch.dtype | None":
    """Return the 16-bit float type that `device` supports natively, if any."""
    import torch

    if torch.device(device).type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    features = torch.cpu.get_capabilities()
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_tile") else None
