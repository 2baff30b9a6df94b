"""Extract a product's contours and inner edges as polylines."""

from typing import NamedTuple

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.vision.color_and_mask import make_disk_kernel
from shopsearch.core.vision.opencv import cv2
from shopsearch.core.vision.segmentation import CROP_SIZE, ForegroundCrop

MIN_EDGE_LENGTH = 7  # in pixels of the crop
MAX_INNER_EDGES = 60


class EdgeMap(NamedTuple):
    """Polylines are (points, 2), scaled so that the product's longer side has length 1."""

    contours: list[Array]
    inner_edges: list[Array]  # by descending strength


def extract_edges(crop: ForegroundCrop) -> EdgeMap:
    grad_x, grad_y = compute_gradients(crop)
    magnitude = np.hypot(grad_x, grad_y)
    interior = cv2.erode(crop.mask, make_disk_kernel(3)) > 0
    threshold = max(np.percentile(magnitude[interior], 78), 5) if interior.any() else 5
    dx, dy = ((gradient * 16).astype(np.int16) for gradient in (grad_x, grad_y))
    edge_mask = cv2.Canny(dx, dy, 9 * threshold, 16 * threshold, L2gradient=True) * interior
    edges = [path for path in trace_paths(edge_mask) if len(path) >= MIN_EDGE_LENGTH]
    edges.sort(key=lambda path: -np.sqrt(magnitude[path[:, 1], path[:, 0]]).sum())
    contours, _ = cv2.findContours(crop.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    closed = [np.concatenate([contour[:, 0], contour[:1, 0]]) for contour in contours]
    box = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * crop.mask.shape[::-1]
    return EdgeMap(_normalize_paths(closed or [box]), _normalize_paths(edges[:MAX_INNER_EDGES]))


def compute_gradients(crop: ForegroundCrop) -> tuple[Array, Array]:
    """Return (grad_x, grad_y) of the color channel with the largest gradient at each pixel."""
    # Gamma correction makes the edges of dark products as strong as those of light ones.
    corrected = np.sqrt(crop.pixels.astype(np.float32) * 255)
    smoothed = cv2.GaussianBlur(cv2.medianBlur(corrected, 3), (0, 0), 1.2)
    grad_x, grad_y = cv2.Sobel(smoothed, -1, 1, 0), cv2.Sobel(smoothed, -1, 0, 1)
    channel = (grad_x**2 + grad_y**2).argmax(axis=2)[..., None]
    grad_x, grad_y = (np.take_along_axis(grad, channel, 2)[..., 0] for grad in (grad_x, grad_y))
    return grad_x, grad_y


def trace_paths(mask: Array) -> list[Array]:
    """Return the pixel chains, each (points, 2) as x and y, of the 1-pixel-wide lines in `mask`."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return []
    # A contour traverses a thin line in both directions, so keep each pixel's first occurrence.
    points = np.concatenate(contours)[:, 0]
    _, first_indices = np.unique(points[:, 1] * mask.shape[1] + points[:, 0], return_index=True)
    points = points[np.sort(first_indices)]
    return np.split(points, 1 + np.flatnonzero(np.abs(np.diff(points, axis=0)).max(axis=1) > 1))


def _normalize_paths(paths: list[Array]) -> list[Array]:
    return [(path / CROP_SIZE).astype(np.float32) for path in paths]
