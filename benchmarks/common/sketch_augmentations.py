"""Transform a black-on-white sketch to simulate different input devices."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageFilter, ImageOps

Augmentation = Callable[[Image.Image, np.random.Generator], Image.Image]


def scale_and_translate(sketch: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Scale to 35% to 70% of a wide canvas's height, at a random position."""
    side = int(480 * rng.uniform(0.35, 0.7))
    scaled = ImageOps.contain(sketch, (side, side), Image.Resampling.LANCZOS)
    canvas = Image.new("RGB", (640, 480), "white")
    canvas.paste(scaled, (int(rng.integers(640 - side)), int(rng.integers(480 - side))))
    return canvas


def thicken_strokes(sketch: Image.Image, rng: np.random.Generator) -> Image.Image:
    return sketch.filter(ImageFilter.MinFilter(7))


def remove_background(sketch: Image.Image, rng: np.random.Generator) -> Image.Image:
    canvas = Image.new("RGBA", sketch.size)
    canvas.putalpha(ImageOps.invert(sketch.convert("L")))
    return canvas


def apply_dark_theme(sketch: Image.Image, rng: np.random.Generator) -> Image.Image:
    return ImageOps.colorize(sketch.convert("L"), black="#eeeeee", white="#1c1e26")


def simulate_paper_photo(sketch: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Render as pencil on rotated paper, with uneven illumination, noise and JPEG artifacts."""
    page = ImageOps.pad(ImageOps.expand(sketch, 40, "white"), (640, 480), color="white")
    pencil = (1 - np.asarray(page.convert("L")) / 255) * rng.uniform(0.3, 0.6, (480, 640))
    sheet = (1 - pencil)[..., None] * [232, 222, 200]
    rotation = cv2.getRotationMatrix2D((320, 240), rng.uniform(-3, 3), rng.uniform(0.85, 1.0))
    scene = cv2.warpAffine(sheet, rotation, (640, 480), borderValue=(105, 75, 50))
    y, x = np.indices((480, 640))
    shadow = 1 - 0.1 * (1 + np.tanh((x + y - rng.uniform(300, 900)) / 25))
    illumination = shadow * (1 - 0.2 * x / 640)
    pixels = cv2.GaussianBlur(scene * illumination[..., None], (0, 0), 0.6) + rng.normal(
        0, 3, scene.shape
    )
    buffer = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=80)
    return Image.open(buffer)


AUGMENTATIONS: dict[str, Augmentation] = {
    "mirrored": lambda sketch, rng: ImageOps.mirror(sketch),
    "moved": scale_and_translate,
    "thick": thicken_strokes,
    "transparent": remove_background,
    "dark": apply_dark_theme,
    "paper": simulate_paper_photo,
}
