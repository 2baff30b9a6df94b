"""Rasterize a shoe, with supersampling, height-map shading and soft shadows."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from catalog.synthetic_shoes.curves import Polyline, smoothstep
from catalog.synthetic_shoes.parts import Marking, ShoePart, darken_color
from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.styles import STYLES

SUPERSAMPLING = 3
LIGHT_DIRECTION = (-0.42, -0.9)  # In image coordinates.


def render_shoe(shoe: Shoe, side: int = 448) -> Image.Image:
    """Render a side view of `shoe`, toe left, on a white square of `side` pixels."""
    parts = STYLES[shoe.style].build(shoe).parts
    points = np.vstack([part.outline for part in parts])
    low, high = points.min(axis=0), points.max(axis=0)
    scale = side * 0.86 / max(*(high - low), 104)

    def to_pixels(points: Polyline) -> Polyline:
        return side / 2 - (points - (low + high) / 2) * scale

    canvas = np.full((side, side, 3), 255, np.float32)
    _shade_ground(canvas, to_pixels(points), scale)
    for part in parts:
        outline = to_pixels(part.outline)
        corner = np.clip(outline.min(axis=0) - 2.5 * scale, 0, side).astype(int)
        right, bottom = np.clip(outline.max(axis=0) + 2.5 * scale, 0, side).astype(int)
        marks = [
            Marking(to_pixels(m.points) - corner, m.color, m.width * scale) for m in part.marks
        ]
        window = canvas[corner[1] : bottom, corner[0] : right]
        _render_part(window, part, outline - corner, marks, scale)
    return Image.fromarray(canvas.clip(0, 255).round().astype(np.uint8))


def _blur_plane(plane: NDArray, radius: float) -> NDArray:
    size = 2 * max(1, round(radius)) + 1
    for _ in range(3):
        plane = cv2.blur(plane, (size, size), borderType=cv2.BORDER_CONSTANT)
    return plane


def _shade_ground(canvas: NDArray, points: Polyline, scale: float) -> None:
    ground = points[:, 1].max()
    left, right = points[:, 0].min(), points[:, 0].max()
    rows, columns = np.ogrid[: len(canvas), : len(canvas)]
    falloff_x = np.exp(-(((2 * columns - left - right) / (right - left) * 1.04) ** 8))
    falloff_y = np.exp(-(((rows - ground) / (1.7 * scale)) ** 2))
    canvas *= (1 - 0.17 * falloff_x * falloff_y).astype(np.float32)[..., None]


def _render_part(
    window: NDArray, part: ShoePart, outline: Polyline, marks: list[Marking], scale: float
) -> None:
    size = (window.shape[1] * SUPERSAMPLING, window.shape[0] * SUPERSAMPLING)
    material, mask = Image.new("RGB", size, part.color), Image.new("L", size)
    ImageDraw.Draw(mask).polygon((outline * SUPERSAMPLING).ravel().tolist(), 255)
    pen = ImageDraw.Draw(material)
    for mark in [*marks, Marking(outline, darken_color(part.color, 0.48), 0.6 * scale)]:
        _draw_marking(pen, mark)
    pixels = np.asarray(material.reduce(SUPERSAMPLING), np.float32)
    alpha = np.asarray(mask.reduce(SUPERSAMPLING), np.float32) / 255

    thickness = 2 * alpha.sum() / np.linalg.norm(np.diff(outline, axis=0), axis=1).sum()
    light, specular = _compute_lighting(alpha, thickness, part.glossiness)
    pixels = pixels * light[..., None]
    pixels += (255 - pixels) * specular[..., None]
    shadow = np.roll(_blur_plane(alpha, 0.55 * scale), round(0.45 * scale), axis=0)
    # Shadows apply only to rendered pixels, so the background stays white.
    window *= (1 - 0.3 * shadow * (window[..., 2] < 245))[..., None]
    window += (pixels - window) * alpha[..., None]


def _draw_marking(pen: ImageDraw.ImageDraw, mark: Marking) -> None:
    points, radius = mark.points * SUPERSAMPLING, mark.width * SUPERSAMPLING / 2
    if not radius:
        pen.polygon(points.ravel().tolist(), mark.color)
        return
    if len(points) > 1:
        pen.line(points.ravel().tolist(), mark.color, max(1, round(2 * radius)))
    for joint in points if radius > 4 else points[[0, -1]]:
        pen.circle(joint.tolist(), radius, mark.color)


def _compute_lighting(
    alpha: NDArray, thickness: float, glossiness: float
) -> tuple[NDArray, NDArray]:
    """Return diffuse and specular maps for the mask `alpha`, inflated to `thickness` pixels."""
    height = 0.35 * _blur_plane(alpha, thickness * 0.13) + 0.65 * _blur_plane(
        alpha, thickness * 0.36
    )
    grad_y, grad_x = np.gradient(height)
    facing = -(grad_x * LIGHT_DIRECTION[0] + grad_y * LIGHT_DIRECTION[1]) * thickness * 0.7
    inward = smoothstep(height, 0.42, 0.95)
    light = 0.85 + 0.15 * inward + 0.13 * facing
    sheen = smoothstep(facing, 0.05, 0.9) * inward
    streak = (
        smoothstep(facing, 0.3, 0.62)
        * smoothstep(height, 0.66, 0.74)
        * (1 - smoothstep(height, 0.8, 0.88))
    )
    return light, (0.12 + 0.3 * glossiness) * sheen + 0.6 * glossiness**2 * streak
