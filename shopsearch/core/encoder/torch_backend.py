"""The image and text towers in PyTorch, for GPU inference and ONNX export."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, logging

from shopsearch.core.arrays import Array


class ImageTower(nn.Module):
    """Maps (n, 3, size, size) pixels to (n, d) embeddings and intermediate patch tokens."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision = model.vision_model
        self.projection = getattr(model, "visual_projection", nn.Identity())

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        output = self.vision(pixel_values=pixels, output_hidden_states=True)
        hidden_state = output.hidden_states[2 * (len(output.hidden_states) - 1) // 3]
        hidden_state = nn.functional.layer_norm(hidden_state, hidden_state.shape[-1:])
        grid_size = math.isqrt(int(hidden_state.shape[1]))  # CLIP prepends a class token.
        tokens = hidden_state[:, -grid_size * grid_size :].unflatten(1, (grid_size, grid_size))
        return self.projection(output.pooler_output), tokens


class TextTower(nn.Module):
    """Maps (n, length) token IDs to (n, d) embeddings."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.text = model.text_model
        self.projection = getattr(model, "text_projection", nn.Identity())

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.projection(self.text(input_ids=tokens).pooler_output),)


def load_towers(directory: Path) -> dict[str, nn.Module]:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model = AutoModel.from_pretrained(
        directory, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
    )
    return {"image": ImageTower(model).eval(), "text": TextTower(model).eval()}


def create_runner(tower: nn.Module, device: str) -> Callable[[Array], list[Array]]:
    """Return a function that runs `tower` on `device` and halves the batch on out-of-memory."""
    tower.to(device)
    device_type = torch.device(device).type

    def run_batch(inputs: Array) -> list[Array]:
        try:
            with torch.inference_mode(), torch.autocast(device_type, enabled=device_type == "cuda"):
                outputs = tower(torch.from_numpy(inputs).to(device))
            return [output.float().cpu().numpy() for output in outputs]
        except torch.OutOfMemoryError:
            if len(inputs) == 1:
                raise
        # Retry outside the handler, whose traceback references the failed batch's tensors.
        halves = [run_batch(half) for half in np.array_split(inputs, 2)]
        return [np.concatenate(parts) for parts in zip(*halves, strict=True)]

    return run_batch
