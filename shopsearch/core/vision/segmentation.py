"""Segment the product in an image from the background and from a person who wears it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.vision.color_and_mask import compute_foreground_mask, make_disk_kernel
from shopsearch.core.vision.opencv import cv2

CROP_SIZE, CROP_PADDING = 160, 6


class ForegroundCrop(NamedTuple):
    pixels: Array  # (h, w, 3) uint8: the resized bounding box, with CROP_PADDING on each side
    mask: Array  # (h, w) uint8, 255 on the product
    image_mask: Array  # uint8 with the size of the source image, 1 on the product

    @property
    def aspect_ratio(self) -> float:
        height, width = self.mask.shape
        return float((width - 2 * CROP_PADDING) / (height - 2 * CROP_PADDING))


def crop_foreground(image: Image.Image, size: int = CROP_SIZE) -> ForegroundCrop:
    pixels = np.asarray(image)
    image_mask = _remove_wearer(
        pixels, _clean_mask(compute_foreground_mask(image).astype(np.uint8))
    )
    left, top, width, height = cv2.boundingRect(image_mask)
    if not width:
        image_mask[:], (width, height) = 1, image.size
    scale = size / max(width, height)
    output_size = (max(2, round(width * scale)), max(2, round(height * scale)))
    box, padding = np.s_[top : top + height, left : left + width], (CROP_PADDING,) * 4
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    mask = cv2.resize(image_mask[box] * 255, output_size)
    mask = cv2.copyMakeBorder(mask, *padding, cv2.BORDER_CONSTANT)
    mask = (cv2.GaussianBlur(mask, (0, 0), 1.2) > 127).astype(np.uint8) * 255
    crop = cv2.resize(pixels[box], output_size, interpolation=interpolation)
    crop = cv2.copyMakeBorder(crop, *padding, cv2.BORDER_REPLICATE)
    crop[mask == 0] = 255
    return ForegroundCrop(crop, mask, image_mask)


def _clean_mask(mask: Array) -> Array:
    """Apply a morphological closing, fill small holes and remove small components."""
    closed = cv2.morphologyEx(
        mask, cv2.MORPH_CLOSE, make_disk_kernel(max(1, max(mask.shape) / 128))
    )
    contours, _ = cv2.findContours(closed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour) for contour in contours]
    large = [c for c, area in zip(contours, areas, strict=True) if area > 0.015 * max(areas)]
    return np.asarray(cv2.fillPoly(np.zeros_like(mask), large, 1)) if large else mask


def _remove_wearer(pixels: Array, mask: Array) -> Array:
    """If `mask` reaches the top or bottom edge, as a person does, keep one non-skin component."""
    if max(mask[:2].mean(), mask[-2:].mean()) < 0.2:
        return mask
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    skin = cv2.inRange(hsv, (2, 40, 50), (17, 165, 255)) // 255 & mask
    if not 0.03 < skin.sum() / mask.sum() < 0.7:
        return mask
    clothes = cv2.morphologyEx(mask & ~skin, cv2.MORPH_OPEN, make_disk_kernel(max(mask.shape) / 64))
    label_count, labels, stats, centroids = cv2.connectedComponentsWithStats(clothes)
    if label_count < 2:
        return mask
    # Of several garments, the product is usually the one at the vertical center.
    offsets = centroids[1:, 1] / len(mask) - 0.5
    scores = stats[1:, cv2.CC_STAT_AREA] * np.exp(-((offsets / 0.25) ** 2))
    return _clean_mask((labels == 1 + scores.argmax()).astype(np.uint8))
