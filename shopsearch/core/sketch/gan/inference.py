"""Generate an image from a sketch with a trained generator."""

from collections.abc import Mapping

import torch
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.gan.dataset import build_input_channels
from shopsearch.core.sketch.gan.networks import UNetGenerator, load_state, to_tensor
from shopsearch.core.sketch.strokes import StrokeSet


class SketchToImageModel:
    def __init__(self, weights: Mapping[str, Array], device: str = "cpu") -> None:
        self.image_size, base_channels, depth = map(int, weights[keys.GENERATOR_SHAPE])
        self.device, self._generator = device, UNetGenerator(base_channels, depth)
        load_state(self._generator, weights)
        self._generator.to(device).eval()

    @torch.inference_mode()
    def generate(self, strokes: StrokeSet, color: Array) -> Image.Image:
        inputs = build_input_channels(strokes, strokes.aspect_ratio, color, self.image_size)
        image = self._generator(to_tensor(inputs[None], self.device))[0]
        return Image.fromarray(((image + 1) * 127.5).round().byte().permute(1, 2, 0).cpu().numpy())
