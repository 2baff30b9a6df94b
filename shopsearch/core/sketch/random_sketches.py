"""Random sketches, for estimating the component that all sketch embeddings have in common."""

import numpy as np
from PIL import Image

from shopsearch.core.sketch.strokes import StrokeSet
from shopsearch.core.sketch.synthetic import jitter_strokes, smooth_stroke
from shopsearch.core.vision.edges import extract_edges
from shopsearch.core.vision.opencv import cv2
from shopsearch.core.vision.segmentation import crop_foreground


def generate_random_sketch(rng: np.random.Generator) -> StrokeSet:
    """Sketch an object composed of overlapping random polygons."""
    pixels = np.full((128, 128, 3), 255, np.uint8)
    for index in range(rng.integers(3, 7)):
        center, radii = rng.integers(40, 88, 2), rng.integers(6, 40 if index < 2 else 24, 2)
        rotation, vertex_angle = int(rng.integers(180)), int(rng.choice([20, 60, 90]))
        polygon = cv2.ellipse2Poly(center.tolist(), radii.tolist(), rotation, 0, 360, vertex_angle)
        cv2.fillPoly(pixels, [polygon], rng.integers(0, 220, 3).tolist())
    return jitter_strokes(extract_edges(crop_foreground(Image.fromarray(pixels))), rng, 0.5)


def generate_noise_sketch(rng: np.random.Generator, style: int) -> StrokeSet:
    """`style` 0 to 3 selects uniform random points, a random walk, a zigzag or loops."""
    count = rng.integers(12, 45)
    steps, noise = np.arange(count), rng.normal(0, 1, (count, 2))
    drift = steps / count * rng.uniform(0.5, 1.5)
    points = (
        rng.uniform(0, 1, (count, 2)),
        noise.cumsum(axis=0),
        np.stack([steps % 2, drift], axis=1) + noise * [0.2, 0.05],
        np.stack([np.cos(steps * 1.3) + 3 * drift, np.sin(steps * 1.3)], axis=1) + 0.2 * noise,
    )[style % 4]
    return StrokeSet.from_strokes([smooth_stroke(points.astype(np.float32), 0)])
