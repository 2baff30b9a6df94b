"""2D geometry on polylines: (n, 2) arrays of densely sampled points."""

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicHermiteSpline

Polyline = NDArray[np.float64]


def parse_path(text: str) -> Polyline:
    """Return a spline through the points `x,y x,y ...` in `text`; `|` marks a corner."""
    runs: list[Polyline] = []
    for run in text.split("|"):
        points = np.array([point.split(",") for point in run.split()], dtype=float)
        runs.append(_interpolate_spline(np.vstack([runs[-1][-1], points]) if runs else points))
    return np.vstack(runs)


def _interpolate_spline(points: Polyline) -> Polyline:
    if len(points) == 1:
        return points
    chords = np.linalg.norm(np.diff(points, axis=0), axis=1)
    knots = np.concatenate([[0], np.cumsum(np.sqrt(chords) + 1e-6)])
    spline = CubicHermiteSpline(knots, points, np.gradient(points, knots, axis=0))
    return spline(np.linspace(0, knots[-1], int(chords.sum() * 1.5) + 4))


def format_path(points: Polyline) -> str:
    """Serialize `points` in the notation of `parse_path`."""
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)


def resample_path(line: Polyline, step: float) -> Polyline:
    """Resample `line` at intervals of about `step`, keeping both endpoints."""
    arc_lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])
    samples = np.linspace(0, arc_lengths[-1], max(2, round(arc_lengths[-1] / step) + 1))
    return np.column_stack([np.interp(samples, arc_lengths, axis) for axis in line.T])


def close_path(line: Polyline) -> Polyline:
    return resample_path(np.vstack([line, line[:1]]), 0.4)


def offset_path(line: Polyline, distance: float) -> Polyline:
    """Offset `line` by `distance` along its left normal."""
    tangents = np.gradient(line, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9
    return line + distance * tangents[:, ::-1] * (-1, 1)


def make_band(line: Polyline, width: float) -> Polyline:
    """Return the outline of a band of `width` centered on `line`."""
    return np.vstack([offset_path(line, width / 2), offset_path(line, -width / 2)[::-1]])


def make_ellipse(x: float, y: float, width: float, height: float) -> Polyline:
    angles = np.linspace(0, 2 * np.pi, 40)
    return np.column_stack([x + width / 2 * np.cos(angles), y + height / 2 * np.sin(angles)])


def rotate_path(line: Polyline, angle: float) -> Polyline:
    cos, sin = np.cos(angle), np.sin(angle)
    return line @ np.array([[cos, sin], [-sin, cos]])


def smoothstep(values: NDArray, start: float, end: float) -> NDArray:
    """Map `values` to 0 below `start`, 1 above `end`, and a cubic in between."""
    fraction = np.clip((values - start) / (end - start), 0, 1)
    return fraction * fraction * (3 - 2 * fraction)
