"""Dynamic int8 quantization of linear layers, for export to ONNX Runtime.

Outlier channels and tokens would dominate the int8 range. Inputs and weights are therefore rotated
by the same block-diagonal Hadamard matrix, which distributes outliers across channels and
preserves the product. Each token also has its own scale.
"""

import math
from functools import cache

import numpy as np
import torch
from scipy.linalg import hadamard
from torch import nn

BLOCK_SIZE = 64


class QuantizedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.rotation = _build_rotation(math.gcd(linear.in_features, BLOCK_SIZE))
        self.bias = linear.bias
        weights = self._apply_rotation(linear.weight.detach())
        # CPUs without VNNI sum two adjacent products in int16, which must not overflow.
        pair_sums = weights.abs().unflatten(1, (-1, 2)).sum(dim=2)
        self.scales = pair_sums.amax(dim=1).clamp(min=1e-12) / 127
        self.int8_weights = (weights / self.scales[:, None]).round().to(torch.int8).T.contiguous()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = self._apply_rotation(inputs)
        token_scales = inputs.abs().amax(dim=-1, keepdim=True) + 1e-12
        outputs = token_scales * torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (inputs / token_scales, self.int8_weights, self.scales),
            dtype=torch.float32,
            shape=(*inputs.shape[:-1], len(self.scales)),
            version=1,
        )
        return outputs if self.bias is None else outputs + self.bias

    def _apply_rotation(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows.reshape(-1, len(self.rotation)) @ self.rotation).reshape(rows.shape)


def quantize_linear_layers(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            # Exact type: `MultiheadAttention` reads the weights of its Linear subclass directly.
            if type(child) is nn.Linear:
                setattr(parent, name, QuantizedLinear(child))


@cache
def _build_rotation(size: int) -> torch.Tensor:
    """Return a Hadamard rotation. Random signs keep a constant input from mapping to one axis."""
    signs = np.random.default_rng(0).choice([-1, 1], (size, 1))
    return torch.tensor(signs * hadamard(size) / size**0.5, dtype=torch.float32)
