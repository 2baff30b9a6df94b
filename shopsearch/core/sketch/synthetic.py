"""Synthesize freehand sketches by subsampling, smoothing and warping an image's edges."""

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.sketch.strokes import StrokeSet, compute_bounding_box
from shopsearch.core.vision.edges import EdgeMap, extract_edges
from shopsearch.core.vision.opencv import cv2
from shopsearch.core.vision.segmentation import crop_foreground


def synthesize_sketch(image: Image.Image, rng: np.random.Generator, skill: float) -> Image.Image:
    """Return black lines on white, at a random scale and position. `skill` is in [0, 1]."""
    strokes = jitter_strokes(extract_edges(crop_foreground(image)), rng, skill)
    margin = rng.uniform(0.05, 0.2)
    offset = np.tile(rng.uniform(-0.8, 0.8, 2) * margin, 2)
    box = compute_bounding_box(strokes.aspect_ratio, margin) + offset
    lines = strokes.render_lines(448, box, line_width=int(rng.integers(2, 5)))
    return Image.fromarray(255 - lines).convert("RGB")


def jitter_strokes(
    edge_map: EdgeMap, rng: np.random.Generator, skill: float, *, keep_proportions: bool = False
) -> StrokeSet:
    noise_scale, edges = 1.15 - skill, edge_map.inner_edges
    edge_count = int(rng.integers(3, 12 + round(22 * skill)))
    edge_order = np.argsort(np.log1p(np.arange(len(edges))) + rng.normal(0, 0.7, len(edges)))
    strokes = [part for contour in edge_map.contours for part in _split_contour(contour, rng)]
    offset_stds = [0.005] * len(strokes) + [0.014] * min(edge_count, len(edges))
    strokes += [edges[index] for index in edge_order[:edge_count]]
    tolerance = 0.004 + rng.uniform(0.004, 0.016) * noise_scale
    strokes = [smooth_stroke(stroke, tolerance) for stroke in strokes]
    lengths = [len(stroke) for stroke in strokes]
    offsets = rng.normal(0, noise_scale, (len(strokes), 2)) * np.array(offset_stds)[:, None]
    points = np.concatenate(strokes) + np.repeat(offsets, lengths, axis=0)
    points = _apply_elastic_warp(points, rng, 0.1 if keep_proportions else noise_scale)
    return StrokeSet.from_strokes(np.split(points, np.cumsum(lengths)[:-1]))


def _split_contour(contour: Array, rng: np.random.Generator) -> list[Array]:
    """Split a closed contour into strokes with random overlaps and gaps."""
    starts = np.sort(rng.integers(0, len(contour), 1 + len(contour) // 130))
    stops = np.append(starts[1:], starts[0] + len(contour)) + rng.integers(-1, 6, len(starts))
    ranges = map(np.arange, starts, np.maximum(stops, starts + 2))
    return [contour[indices % len(contour)] for indices in ranges]


def smooth_stroke(stroke: Array, tolerance: float) -> Array:
    """Apply Douglas-Peucker simplification, then two rounds of Chaikin corner cutting."""
    points = cv2.approxPolyDP(stroke, tolerance, False)[:, 0]
    for ratio in (0.15, 0.25):
        if len(points) < 2:
            break
        step = (points[1:] - points[:-1]) * ratio
        refined = np.repeat(points, 2, axis=0).astype(np.float32)
        refined[1:-1:2], refined[2:-1:2] = points[:-1] + step, points[1:] - step
        points = refined
    return points


def _apply_elastic_warp(points: Array, rng: np.random.Generator, noise_scale: float) -> Array:
    """Add sinusoidal displacements at three scales, then apply a random linear transform."""
    frequencies = rng.normal(0, 1, (2, 12)) * np.repeat([3.0, 7.0, 22.0], 4)
    amplitudes = rng.normal(0, noise_scale, (12, 2)) * np.repeat([0.035, 0.012, 0.002], 4)[:, None]
    warped = points + np.sin(points @ frequencies + rng.uniform(0, 2 * np.pi, 12)) @ amplitudes
    return warped @ (np.eye(2) + rng.normal(0, 0.11 * noise_scale, (2, 2)))
