"""Sketch images for tests."""

import numpy as np
from PIL import Image, ImageDraw

from shopsearch.core.sketch.strokes import compute_bounding_box, extract_strokes
from shopsearch.core.sketch.synthetic import synthesize_sketch

BOOT_OUTLINE = [
    (150, 60),
    (300, 60),
    (310, 380),
    (260, 380),
    (255, 345),
    (60, 380),
    (50, 320),
    (160, 260),
]


def draw_boot(line_color="black", line_width=3, fill=None):
    canvas = Image.new("RGB", (400, 440), "white")
    draw = ImageDraw.Draw(canvas)
    if fill:
        draw.polygon(BOOT_OUTLINE, fill)
    draw.line([*BOOT_OUTLINE, BOOT_OUTLINE[0]], line_color, line_width, joint="curve")
    draw.line([(152, 120), (301, 130)], line_color, line_width)
    return canvas


def sketch_shoe(shoe, seed=0, skill=0.6):
    return synthesize_sketch(shoe.image, np.random.default_rng(seed), skill)


def compute_stroke_overlap(first, second):
    """Return the smaller fraction of either image's strokes that overlap the other's."""
    stroke_sets = [extract_strokes(image)[0] for image in (first, second)]
    thin, wide = (
        [
            strokes.render_lines(128, compute_bounding_box(strokes.aspect_ratio), width) > 100
            for strokes in stroke_sets
        ]
        for width in (1, 6)
    )
    return min(wide[1][thin[0]].mean(), wide[0][thin[1]].mean())
