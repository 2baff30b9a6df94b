"""A sketch as polylines, invariant to its background, position, scale and line width."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.sketch.binarization import binarize_sketch, compute_chroma_mask
from shopsearch.core.vision.color_and_mask import make_disk_kernel
from shopsearch.core.vision.decoding import InvalidImageError
from shopsearch.core.vision.opencv import cv2

TRACING_SIZE = 224  # of the longer side, in pixels
MIN_SKETCH_SIZE = 8  # in pixels; anything smaller is an accidental tap
MAX_STROKE_RADIUS = TRACING_SIZE * 0.11 / 2  # anything wider is a filled region


@dataclass(frozen=True, eq=False)
class StrokeSet:
    strokes: Sequence[Array]  # each (points, 2) as x and y, normalized to the unit square
    aspect_ratio: float  # width / height before normalization

    @classmethod
    def from_strokes(cls, strokes: Sequence[Array]) -> Self:
        points = np.concatenate(strokes)
        low, high = points.min(axis=0), points.max(axis=0)
        extent = np.maximum(high - low, max((high - low).max() / 8, 1e-6))
        origin = (low + high - extent) / 2
        normalized = [((stroke - origin) / extent).astype(np.float32) for stroke in strokes]
        return cls(normalized, float(extent[0] / extent[1]))

    def mirror(self) -> "StrokeSet":
        scale, offset = np.array([[-1, 1], [1, 0]], np.float32)
        return StrokeSet([stroke * scale + offset for stroke in self.strokes], self.aspect_ratio)

    def render_lines(self, size: int, box: Array, line_width: int = 1) -> Array:
        """Return (size, size) uint8, white on black, with the unit square mapped to `box`."""
        paths, canvas = _to_fixed_point(self.strokes, size, box), np.zeros((size, size), np.uint8)
        return cv2.polylines(canvas, paths, False, 255, line_width, cv2.LINE_AA, 4)

    def render_interior(self, size: int, box: Array) -> Array:
        polygons = _to_fixed_point(self._outer_contours, size, box)
        return cv2.fillPoly(np.zeros((size, size), np.uint8), polygons, 255, shift=4)

    def render_mask(self, size: int, box: Array) -> Array:
        return np.maximum(self.render_interior(size, box), self.render_lines(size, box))

    @cached_property
    def _outer_contours(self) -> list[Array]:
        """Dilate, fill and erode, to close the gaps between hand-drawn strokes."""
        size, kernel = 96, make_disk_kernel(4)
        box = compute_bounding_box(self.aspect_ratio, margin=0.1)
        dilated = cv2.dilate(self.render_lines(size, box) // 64, kernel)
        contours, _ = cv2.findContours(dilated, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        interior = cv2.erode(cv2.fillPoly(dilated, contours, 255), kernel)
        contours, _ = cv2.findContours(interior, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [((path[:, 0] + 0.5) / size - box[:2]) / (box[2:] - box[:2]) for path in contours]


def _to_fixed_point(paths: Sequence[Array], size: int, box: Array) -> list[Array]:
    """Return pixel coordinates with 4 fractional bits, for OpenCV's `shift=4`."""
    scale, offset = (box[2:] - box[:2]) * size * 16, (box[:2] * size - 0.5) * 16
    return [(path * scale + offset).astype(np.int32) for path in paths]


def compute_bounding_box(aspect_ratio: float = 1.0, margin: float = 0.06) -> Array:
    """Return (left, top, right, bottom) of a box centered in the unit square."""
    extent = np.array([min(aspect_ratio, 1), min(1 / aspect_ratio, 1)], np.float32)
    return np.concatenate([0.5 - (0.5 - margin) * extent, 0.5 + (0.5 - margin) * extent])


@dataclass(frozen=True, eq=False)
class ColorHint:
    pixels: Array  # (h, w, 3) uint8, cropped to the sketch
    mask: Array  # (h, w) bool, true for colored or filled pixels
    confidence: float  # the probability that the color describes the product


def extract_strokes(image: Image.Image) -> tuple[StrokeSet, ColorHint]:
    """Raise `InvalidImageError` with the code `blank` if `image` contains no strokes."""
    from skimage.morphology import skeletonize

    pixels, mask, is_photograph = binarize_sketch(image)
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    blank_error = InvalidImageError("The drawing is blank.", "blank")
    if max(width, height) < MIN_SKETCH_SIZE:
        raise blank_error
    crop, scale = np.s_[top : top + height, left : left + width], TRACING_SIZE / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    pixels = np.pad(cv2.resize(pixels[crop], size, interpolation=method), ((4,), (4,), (0,)))
    coverage = cv2.resize(mask[crop].astype(np.uint8) * 255, size, interpolation=method)
    mask = np.pad(coverage > (50 if scale < 1 else 127), 4)

    fill_mask = _apply_morphology(mask, cv2.MORPH_OPEN, MAX_STROKE_RADIUS)
    color_mask = mask & compute_chroma_mask(pixels)
    skeleton = skeletonize(_compute_line_mask(pixels, mask, color_mask, fill_mask))
    contours, _ = cv2.findContours(skeleton.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not contours:
        raise blank_error
    polygons = [cv2.approxPolyDP(contour, 0.8, True)[:, 0] for contour in contours]
    strokes = StrokeSet.from_strokes([np.concatenate([path, path[:1]]) for path in polygons])

    hint_mask = color_mask | fill_mask
    fraction = hint_mask.sum() / mask.sum()
    is_filled = hint_mask.sum() > 0.25 * width * height * scale**2
    confidence = 0.9 if is_filled else (0.3 if is_photograph else 0.75) * min(1, fraction / 0.3)
    confidence = float(confidence) if fraction > 0.05 else 0.0
    return strokes, ColorHint(pixels[4:-4, 4:-4], hint_mask[4:-4, 4:-4], confidence)


def _compute_line_mask(pixels: Array, mask: Array, color_mask: Array, fill_mask: Array) -> Array:
    """Return the mask of thin strokes and of the edges of filled regions."""
    if color_mask.any():
        dark_mask = mask & ~color_mask & (pixels.max(axis=2) < 150)
        outline = dark_mask & ~_apply_morphology(dark_mask, cv2.MORPH_OPEN, MAX_STROKE_RADIUS)
        _, _, width, height = cv2.boundingRect(outline.astype(np.uint8))
        if width * height > 0.7 * mask.size and outline.sum() > 3 * (width + height):
            return outline  # The color only fills a dark outline.
    if not fill_mask.any():
        return mask
    edges = cv2.Canny(np.where(mask[..., None], pixels, 255).astype(np.uint8), 120, 300) > 0
    boundary = _apply_morphology(mask, cv2.MORPH_GRADIENT, 1)
    is_near_fill = _apply_morphology(fill_mask, cv2.MORPH_DILATE, 4)
    return _apply_morphology(np.where(is_near_fill, edges | boundary, mask), cv2.MORPH_CLOSE, 2)


def _apply_morphology(mask: Array, operation: int, radius: float) -> Array:
    kernel = make_disk_kernel(radius)
    return cv2.morphologyEx(mask.astype(np.uint8), operation, kernel, borderValue=0) > 0
