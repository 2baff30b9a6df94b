"""Image features that need no model: foreground mask, color histogram and silhouette."""

from functools import cache

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array, l2_normalize, softmax
from shopsearch.core.vision.decoding import downscale_image
from shopsearch.core.vision.opencv import cv2

COLOR_BIN_COUNT, SILHOUETTE_SIZE = 56, 12
_WORKING_SIZE, _LEVELS_PER_CHANNEL = 128, 16


def compute_foreground_mask(image: Image.Image) -> Array:
    """Return (height, width) bool: the pixels that differ from a uniform background.

    If the background is not uniform, the mask is a central ellipse.
    """
    pixels = np.asarray(
        downscale_image(image.copy(), _WORKING_SIZE, Image.Resampling.BOX), np.int16
    )
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    background = np.median(border, axis=0).astype(np.int16)
    noise = np.percentile(np.abs(border - background).max(axis=1), 60)
    mask = (np.abs(pixels - background).max(axis=2) > 10 + 2 * noise).astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    if noise > 20 or not mask.any():
        height, width = mask.shape
        mask[:] = 0
        cv2.ellipse(mask, (width // 2, height // 2), (width // 3, height // 3), 0, 0, 360, 1, -1)
    return np.asarray(cv2.resize(mask, image.size, interpolation=cv2.INTER_NEAREST)) > 0


def compute_color_histogram(image: Image.Image, mask: Array) -> Array:
    """Return the square root of a soft palette histogram: (COLOR_BIN_COUNT,), unit norm."""
    step = max(1, max(image.size) // _WORKING_SIZE)
    levels = np.asarray(image)[::step, ::step][mask[::step, ::step]] // (256 // _LEVELS_PER_CHANNEL)
    cells = np.ravel_multi_index(tuple(levels.T), (_LEVELS_PER_CHANNEL,) * 3)
    counts = np.bincount(cells, minlength=_LEVELS_PER_CHANNEL**3)
    return l2_normalize(np.sqrt(counts @ _get_bin_weights()))


def compute_silhouette(mask: Array) -> Array:
    """Crop `mask`, pad it to a square and downscale it: (SILHOUETTE_SIZE ** 2,) in [0, 1]."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    size = max(width, height, 1)
    square = np.zeros((size, size), np.float32)
    x, y = (size - width) // 2, (size - height) // 2
    square[y : y + height, x : x + width] = mask[top : top + height, left : left + width]
    return np.ravel(cv2.resize(square, (SILHOUETTE_SIZE,) * 2, interpolation=cv2.INTER_AREA))


def make_disk_kernel(radius: float) -> Array:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2))


@cache
def get_palette() -> Array:
    """Return the bin centers in CIELAB, (COLOR_BIN_COUNT, 3): 8 grays, and 12 hues in 4 tones."""
    grays = [(0, 0, value) for value in np.linspace(0.04, 0.98, 8)]
    tones = ((0.6, 0.32), (0.4, 0.62), (0.25, 0.92), (0.85, 0.82))
    hues = (0, 18, 34, 52, 85, 135, 180, 205, 230, 270, 310, 338)
    hsv = np.array([grays + [(hue, *tone) for hue in hues for tone in tones]], np.float32)
    return np.asarray(cv2.cvtColor(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), cv2.COLOR_RGB2Lab)[0])


@cache
def _get_bin_weights() -> Array:
    """Return the soft assignment of each RGB cell to the palette: (cells, COLOR_BIN_COUNT)."""
    rgb = (np.indices((_LEVELS_PER_CHANNEL,) * 3).reshape(3, -1).T + 0.5) / _LEVELS_PER_CHANNEL
    lab = cv2.cvtColor(rgb[None].astype(np.float32), cv2.COLOR_RGB2Lab)[0]
    return softmax(-np.square(lab[:, None] - get_palette()).sum(axis=2) / (2 * 9.0**2))
