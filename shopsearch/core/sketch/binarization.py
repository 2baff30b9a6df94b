"""Segment strokes from a white, dark or transparent canvas, or from a photograph of paper."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.vision.color_and_mask import make_disk_kernel
from shopsearch.core.vision.opencv import cv2

MAX_SIZE = 640
MIN_CONTRAST = 14  # in gray levels; lower contrast is paper texture or JPEG noise
MIN_CHROMA = 45  # the difference between a colored pixel's largest and smallest channel


class StrokeMask(NamedTuple):
    pixels: Array  # (h, w, 3) uint8, white-balanced
    mask: Array  # (h, w) bool
    is_photograph: bool


def binarize_sketch(image: Image.Image) -> StrokeMask:
    pixels = _composite_to_rgb(image)
    subsampled = pixels[::4, ::4]
    border = np.concatenate([subsampled[0], subsampled[-1], subsampled[:, 0], subsampled[:, -1]])
    background = np.median(border, axis=0).astype(np.uint8)
    contrast = _get_max_channel(cv2.absdiff(pixels, np.tile(background, (*pixels.shape[:2], 1))))
    # A digital canvas has one exact background color; a photograph does not.
    border_uniformity = (np.abs(border - background.astype(int)) <= 1).mean()
    is_photograph = (contrast <= 1).mean() < 0.3 or border_uniformity < 0.6
    paper_mask = np.ones(contrast.shape, bool)
    if is_photograph:
        pixels, contrast, paper_mask = _correct_illumination(pixels)
    mask = _remove_small_components(_apply_hysteresis_threshold(contrast), paper_mask)
    return StrokeMask(pixels, mask, bool(is_photograph))


def compute_chroma_mask(pixels: Array) -> Array:
    return _get_max_channel(pixels) - (255 - _get_max_channel(255 - pixels)) > MIN_CHROMA


def _get_max_channel(pixels: Array) -> Array:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _composite_to_rgb(image: Image.Image) -> Array:
    """Downscale `image` and composite it on white, or on black if its strokes are white."""
    image = image.convert("RGBA")
    if (scale := MAX_SIZE / max(image.size)) < 1:
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        image = image.resize(size, Image.Resampling.BOX)
    rgba = np.asarray(image)
    if rgba[..., 3].min() < 255:
        stroke_pixels = rgba[rgba[..., 3] > 32, :3]
        is_white = len(stroke_pixels) and (stroke_pixels.min(axis=1) > 215).mean() > 0.995
        background = Image.new("RGBA", image.size, "black" if is_white else "white")
        image = Image.alpha_composite(background, image)
    return np.asarray(image.convert("RGB"))


def _correct_illumination(pixels: Array) -> tuple[Array, Array, Array]:
    """Return white-balanced pixels, their contrast with the local background, and a paper mask."""
    height, width = pixels.shape[:2]
    blurred = cv2.GaussianBlur(pixels, (0, 0), 0.7)
    kernel = np.ones((max(height, width) // 60 * 2 + 3,) * 2, np.uint8)
    gray = cv2.cvtColor(blurred, cv2.COLOR_RGB2GRAY)
    center = blurred[height // 4 : height - height // 4 : 3, width // 4 : width - width // 4 : 3]
    if np.median(center) < 70:  # light strokes on a dark surface
        return pixels, cv2.morphologyEx(gray, cv2.MORPH_TOPHAT, kernel), np.ones(gray.shape, bool)
    # A closing removes thin dark lines and preserves step edges, such as those of shadows.
    background = cv2.morphologyEx(blurred, cv2.MORPH_CLOSE, kernel)
    attenuation = 255 - cv2.divide(blurred, background, scale=255)
    contrast = cv2.cvtColor(attenuation, cv2.COLOR_RGB2GRAY)
    is_blue_ruling = (attenuation[..., 2] < attenuation[..., 0] // 2) & (contrast < 60)
    contrast[is_blue_ruling] = 0
    paper_mask = _compute_paper_mask(gray, kernel)
    white_point = np.percentile(blurred[paper_mask][::9], 85, axis=0)
    balanced = cv2.transform(blurred, np.diag(255 / np.maximum(white_point, 1)))
    chroma_mask = compute_chroma_mask(balanced).astype(np.uint8)
    is_filled = cv2.morphologyEx(chroma_mask, cv2.MORPH_OPEN, make_disk_kernel(2)) > 0
    contrast[is_filled] = max(contrast[paper_mask].max(), 3 * MIN_CONTRAST)
    return balanced, contrast * paper_mask, paper_mask


def _compute_paper_mask(gray: Array, kernel: Array) -> Array:
    """Return the convex hull of the bright regions, or an all-true mask if that is small."""
    bright_mask = (gray > 0.55 * np.percentile(gray[::4, ::4], 95)).astype(np.uint8)
    contours, _ = cv2.findContours(bright_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull_mask = np.zeros_like(bright_mask)
    if contours := [contour for contour in contours if cv2.contourArea(contour) > 0.03 * gray.size]:
        cv2.fillConvexPoly(hull_mask, cv2.convexHull(np.concatenate(contours)), 1)
    mask = cv2.erode(hull_mask, kernel, borderValue=0) > 0
    return mask if mask.mean() > 0.1 else np.ones_like(mask)


def _apply_hysteresis_threshold(contrast: Array) -> Array:
    """Keep weak pixels that are connected to strong ones, so that faint lines stay connected."""
    noise = 4 * float(np.median(contrast[::4, ::4])) if (contrast > 0).mean() > 0.7 else 0
    floor = max(MIN_CONTRAST, min(noise, 60))
    if not len(values := contrast[contrast > floor]):
        return np.zeros(contrast.shape, bool)
    peak = min(np.percentile(values, 90), 130)
    component_count, labels = cv2.connectedComponents(
        (contrast > max(floor, 0.4 * peak)).astype(np.uint8)
    )
    has_strong_pixel = np.zeros(component_count, bool)
    has_strong_pixel[labels[contrast >= max(1.3 * floor, 0.6 * peak)]] = True
    has_strong_pixel[0] = False
    return has_strong_pixel[labels]


def _remove_small_components(mask: Array, paper_mask: Array) -> Array:
    """Remove small components outside the sketch's box, and those that cross the paper's edge."""
    kernel = np.ones((max(mask.shape) // 80 * 2 + 3,) * 2, np.uint8)
    dilated = cv2.dilate(mask.astype(np.uint8), kernel)
    component_count, labels, boxes, _ = cv2.connectedComponentsWithStats(dilated)
    areas = np.bincount(labels[mask], minlength=component_count)
    crosses_edge = np.bincount(labels[~paper_mask], minlength=component_count) > 0
    areas[crosses_edge & (areas[~crosses_edge].sum() > 0.2 * areas.sum())] = 0
    if areas.sum() <= (0 if paper_mask.all() else max(mask.shape) / 4):  # only noise remains
        return np.zeros_like(mask)
    starts, stops = boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]
    is_large = areas >= 0.06 * areas.max()
    low, high = starts[is_large].min(axis=0), stops[is_large].max(axis=0)
    return mask & ((areas > 0) & (stops > low).all(axis=1) & (starts < high).all(axis=1))[labels]
