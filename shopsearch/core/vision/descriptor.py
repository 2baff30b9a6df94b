"""The 512-byte shape descriptor of a product image, and the matching features of a sketch.

The spatial descriptor is the 10 lowest-frequency DCT coefficients of the encoder's middle-layer
patch tokens over the product's bounding box. It is stored as a fixed random projection with 2 bits
per dimension, so it depends on no catalog. The last 4 bytes are the signs of the asymmetry
descriptor, which needs no encoder, so that a sketch can be flipped before it is encoded.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.encoder import ImageEncoderOutput
from shopsearch.core.vision.edges import compute_gradients
from shopsearch.core.vision.opencv import cv2
from shopsearch.core.vision.segmentation import crop_foreground

PROJECTION_DIM, ASYMMETRY_DIM = 2032, 32
# The 4-level Lloyd-Max quantizer for a standard normal distribution.
_LEVELS, _THRESHOLDS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32), (-0.98, 0, 0.98)
_BIT_SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_FREQUENCIES_Y, _FREQUENCIES_X = np.nonzero(np.add.outer(range(4), range(4)) <= 3)


def compute_packed_descriptors(images: Sequence[Image.Image], output: ImageEncoderOutput) -> Array:
    """Return (n, 512) uint8, given the encoder's `output` for `images`."""
    crops = [crop_foreground(image) for image in images]
    masks = [crop.image_mask for crop in crops]
    spatial = np.stack(list(map(compute_spatial_descriptor, output.patch_tokens, masks)))
    projected = l2_normalize(_apply_random_projection(spatial)) * PROJECTION_DIM**0.5
    levels = np.digitize(projected, _THRESHOLDS).reshape(len(images), -1, 4)
    signs = np.stack([compute_asymmetry_descriptor(*compute_gradients(crop)) > 0 for crop in crops])
    return np.hstack([(levels << _BIT_SHIFTS).sum(axis=2), np.packbits(signs, 1)]).astype(np.uint8)


def unpack_descriptors(packed: Array) -> Array:
    """Convert (n, 512) uint8 to (n, PROJECTION_DIM + ASYMMETRY_DIM) float32."""
    lookup_table = _LEVELS[np.arange(256)[:, None] >> _BIT_SHIFTS & 3]
    spatial = lookup_table[packed[:, : PROJECTION_DIM // 4]].reshape(len(packed), PROJECTION_DIM)
    asymmetry = np.unpackbits(packed[:, PROJECTION_DIM // 4 :], axis=1) - np.float32(0.5)
    return np.asarray(np.hstack([spatial, asymmetry]) / np.float32(PROJECTION_DIM**0.5))


def build_shape_queries(spatial_descriptors: Array) -> Array:
    """Convert (n, 10, channels) to queries with the dimensions of unpacked descriptors."""
    return np.pad(_apply_random_projection(spatial_descriptors), ((0, 0), (0, ASYMMETRY_DIM)))


def get_mean_asymmetry(shape_mean: Array) -> Array:
    """Return (ASYMMETRY_DIM,) in [-1, 1]; near 0 if the catalog has no dominant orientation."""
    return np.asarray(shape_mean[PROJECTION_DIM:] * 2 * PROJECTION_DIM**0.5)


def compute_spatial_descriptor(tokens: Array, image_mask: Array) -> Array:
    """Return (10, channels), unit norm, from `tokens` (grid, grid, channels) and a uint8 mask.

    The constants were tuned on the Zappos `tune` sketches.
    """
    grid = len(tokens)
    left, top, width, height = cv2.boundingRect(image_mask)
    basis_y = _build_dct_basis(top / image_mask.shape[0], height / image_mask.shape[0], grid)
    basis_x = _build_dct_basis(left / image_mask.shape[1], width / image_mask.shape[1], grid)
    basis = (basis_y[_FREQUENCIES_Y, :, None] * basis_x[_FREQUENCIES_X, None, :]).reshape(
        -1, grid**2
    )
    basis[0] *= 0.6  # The DC component is mostly common to all images.
    mask = cv2.resize(
        (image_mask > 0).astype(np.float32), (grid, grid), interpolation=cv2.INTER_AREA
    ).ravel()
    # A few tokens have outlier channels that would dominate the norm.
    tokens = tokens.reshape(len(mask), -1).clip(-1.5, 1.5)
    # Emphasize each token's deviation from the foreground mean, and down-weight the background.
    mean = mask @ tokens / max(mask.sum(), 1e-6)
    coefficients = basis @ ((tokens - mean) * (0.3 + np.sqrt(mask))[:, None] + 0.7 * mean)
    return l2_normalize(coefficients.ravel()).reshape(coefficients.shape)


def mirror_descriptors(spatial_descriptors: Array) -> Array:
    """Apply a horizontal flip, which negates the odd horizontal frequencies."""
    signs = np.where(_FREQUENCIES_X % 2, -1, 1).astype(np.float32)
    return np.asarray(spatial_descriptors * signs[:, None])


def compute_asymmetry_descriptor(grad_x: Array, grad_y: Array) -> Array:
    """Return (ASYMMETRY_DIM,) from image gradients. A horizontal flip negates it."""
    grad_x, grad_y = (
        cv2.resize(g, (64, 64), interpolation=cv2.INTER_AREA) for g in (grad_x, grad_y)
    )
    magnitude = np.hypot(grad_x, grad_y) ** 0.7
    orientation = np.arctan2(grad_y, grad_x) * np.float32(4 / np.pi)
    offsets = (orientation - np.arange(4, dtype=np.float32)[:, None, None] + 1) % 4 - 1
    cells = np.exp(-2 * ((np.arange(64) + 0.5) / 16 - 0.5 - np.arange(4)[:, None]) ** 2)
    histogram = np.sqrt(cells @ (np.maximum(0, 1 - np.abs(offsets)) * magnitude) @ cells.T)
    histogram = l2_normalize(histogram.ravel()).reshape(4, 4, 4)  # (orientation, row, column)
    return np.ravel((histogram - histogram[[0, 3, 2, 1], :, ::-1])[..., :2])


def _apply_random_projection(spatial_descriptors: Array) -> Array:
    """Apply a subsampled randomized DCT: (n, 10, channels) to (n, PROJECTION_DIM)."""
    from scipy.fft import dct

    flat = spatial_descriptors.reshape(len(spatial_descriptors), -1)
    signs, indices = _get_projection_parameters(flat.shape[1])
    return np.asarray(
        dct(flat * signs, n=max(len(signs), PROJECTION_DIM), norm="ortho")[:, indices]
    )


@cache
def _get_projection_parameters(input_dim: int) -> tuple[Array, Array]:
    # Stored descriptors depend on this stream, which NumPy keeps stable only for RandomState.
    rng = np.random.RandomState(0)
    signs = rng.choice([-1, 1], input_dim).astype(np.float32)
    return signs, rng.permutation(max(input_dim, PROJECTION_DIM))[:PROJECTION_DIM]


def _build_dct_basis(start: float, length: float, grid: int) -> Array:
    """Return (4, grid) token weights of a DCT over the fraction [start, start + length]."""
    steps = (np.arange(28) + 0.5) / 28
    positions = ((start + length * steps) * grid - 0.5).clip(0, grid - 1)
    interpolation = np.maximum(0, 1 - np.abs(positions[:, None] - np.arange(grid)))
    cosines = l2_normalize(np.cos(np.pi * np.arange(4)[:, None] * steps))
    return np.asarray(cosines @ interpolation, np.float32)
