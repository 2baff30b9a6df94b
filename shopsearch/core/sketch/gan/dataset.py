"""The generator's input channels, and training pairs of synthetic sketch and product image."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.sketch.strokes import StrokeSet, compute_bounding_box
from shopsearch.core.sketch.synthetic import jitter_strokes
from shopsearch.core.vision.edges import EdgeMap, extract_edges
from shopsearch.core.vision.opencv import cv2
from shopsearch.core.vision.segmentation import CROP_PADDING, CROP_SIZE, crop_foreground

MARGIN = 0.06


class GanExample(NamedTuple):
    edge_map: EdgeMap
    image: Array  # (size, size, 3) uint8, aligned with the rendered sketch
    aspect_ratio: float
    color: Array  # (3,) uint8

    @classmethod
    def from_image(cls, image: Image.Image, size: int) -> Self:
        crop = crop_foreground(image)
        pixels = (crop_foreground(image, size) if size > CROP_SIZE else crop).pixels
        pixels = pixels[CROP_PADDING:-CROP_PADDING, CROP_PADDING:-CROP_PADDING]
        box = compute_bounding_box(crop.aspect_ratio, MARGIN)
        left, top, right, bottom = np.rint(box * size).astype(int)
        width, height = max(right - left, 1), max(bottom - top, 1)
        resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        canvas = np.full((size, size, 3), 255, np.uint8)
        canvas[top : top + height, left : left + width] = resized
        color = compute_median_color(crop.pixels, crop.mask > 0)
        return cls(extract_edges(crop), canvas, crop.aspect_ratio, color)


def compute_median_color(pixels: Array, mask: Array) -> Array:
    sample = pixels[mask][::5] if mask.any() else pixels[0]
    return np.asarray(np.median(sample, axis=0), np.uint8)


def build_input_channels(strokes: StrokeSet, aspect_ratio: float, color: Array, size: int) -> Array:
    """Return (size, size, 5) uint8. Without `color`, the generator would output the mean color."""
    box = compute_bounding_box(aspect_ratio, MARGIN)
    interior = strokes.render_interior(size, box)
    lines = strokes.render_lines(size, box, line_width=1 + size // 200)
    return np.dstack([lines, interior, (interior[..., None] > 0) * color])


def sample_batch(examples: list[GanExample], count: int, rng: np.random.Generator) -> Array:
    """Return (count, size, size, 8) uint8: the input channels, then the target image."""
    return np.stack(
        [_build_pair(examples[i], rng) for i in rng.integers(len(examples), size=count)]
    )


def _build_pair(example: GanExample, rng: np.random.Generator) -> Array:
    size = len(example.image)
    strokes = jitter_strokes(example.edge_map, rng, rng.uniform(0.3, 1), keep_proportions=True)
    inputs = build_input_channels(strokes, example.aspect_ratio, example.color, size)
    # Warp the input and the target together: misaligned pairs train the generator to blur.
    corners = np.array([[0, 0], [size, 0], [size, size], [0, size]], np.float32)
    offsets = rng.normal(0, 0.05 * size, (4, 2)).astype(np.float32)
    homography = cv2.getPerspectiveTransform(corners, corners + offsets)
    layers = (inputs[..., :1], inputs[..., 1:], 255 - example.image)
    pair = np.dstack([cv2.warpPerspective(layer, homography, (size, size)) for layer in layers])
    pair[..., 5:] = 255 - pair[..., 5:]
    return pair
