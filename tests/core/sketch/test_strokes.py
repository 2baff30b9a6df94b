import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw, ImageOps

from benchmarks.common.sketch_augmentations import AUGMENTATIONS, simulate_paper_photo
from shopsearch.core.sketch.gan.dataset import compute_median_color
from shopsearch.core.sketch.strokes import extract_strokes
from shopsearch.core.vision.decoding import InvalidImageError
from tests.support.sketches import compute_stroke_overlap, draw_boot

RED = (205, 30, 40)


@pytest.mark.parametrize("canvas", ["moved", "thick", "transparent", "dark", "paper"])
@pytest.mark.parametrize("seed", range(3))
def test_strokes_are_invariant_to_the_background(canvas, seed):
    assert (
        compute_stroke_overlap(
            draw_boot(), AUGMENTATIONS[canvas](draw_boot(), np.random.default_rng(seed))
        )
        > 0.85
    )


def test_mirrored_sketch_has_low_overlap():
    assert compute_stroke_overlap(draw_boot(), ImageOps.mirror(draw_boot())) < 0.6


def test_thick_line_yields_one_stroke():
    assert compute_stroke_overlap(draw_boot(), draw_boot(line_width=22)) > 0.9


def test_white_strokes_on_transparent_background_are_detected():
    canvas = Image.new("RGBA", draw_boot().size, "white")
    canvas.putalpha(ImageOps.invert(draw_boot().convert("L")))
    assert compute_stroke_overlap(draw_boot(), canvas) > 0.95


def test_ruled_lines_are_removed():
    photo = simulate_paper_photo(draw_boot(), np.random.default_rng(0))
    rules = Image.new("RGB", photo.size, "white")
    for y in range(0, photo.height, 28):
        ImageDraw.Draw(rules).line((0, y, photo.width, y), (175, 205, 240), 2)
    assert compute_stroke_overlap(draw_boot(), ImageChops.multiply(photo, rules)) > 0.85


def test_isolated_dot_does_not_change_the_crop():
    dotted = draw_boot()
    ImageDraw.Draw(dotted).ellipse((385, 8, 390, 13), "black")
    assert compute_stroke_overlap(draw_boot(), dotted) > 0.95


@pytest.mark.parametrize("image", [draw_boot(fill=RED), draw_boot(line_color=RED)])
def test_color_is_extracted_without_changing_the_strokes(image):
    _, hint = extract_strokes(image)
    assert hint.confidence > 0.7
    assert np.abs(compute_median_color(hint.pixels, hint.mask).astype(int) - RED).max() < 40
    assert compute_stroke_overlap(draw_boot(), image) > 0.9


def test_black_fill_yields_a_color_hint_and_the_same_outline():
    stroke_set, hint = extract_strokes(draw_boot(fill="black"))
    assert hint.confidence > 0.7
    assert stroke_set.aspect_ratio == pytest.approx(
        extract_strokes(draw_boot())[0].aspect_ratio, abs=0.03
    )


@pytest.mark.parametrize("canvas", ["transparent", "dark", "paper"])
def test_uncolored_sketch_has_zero_color_confidence(canvas):
    assert (
        extract_strokes(AUGMENTATIONS[canvas](draw_boot(), np.random.default_rng(0)))[1].confidence
        == 0
    )


def draw_dot():
    canvas = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(canvas).ellipse((100, 100, 104, 104), "black")
    return canvas


@pytest.mark.parametrize(
    "canvas",
    [
        Image.new("RGB", (300, 200), "white"),
        Image.new("RGB", (300, 200), "black"),
        Image.new("RGBA", (300, 200)),
        Image.new("RGB", (1, 1), "red"),
        draw_dot(),
        *(
            simulate_paper_photo(Image.new("RGB", (99, 99), "white"), np.random.default_rng(n))
            for n in range(4)
        ),
    ],
)
def test_blank_image_is_rejected(canvas):
    with pytest.raises(InvalidImageError) as error:
        extract_strokes(canvas)
    assert error.value.code == "blank"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.tuples(*[st.sampled_from([1, 2, 5, 17, 90, 700])] * 2),
    st.integers(0, 2**32),
    st.integers(0, 4),
    st.booleans(),
)
def test_any_image_yields_normalized_strokes_or_is_rejected(size, seed, stroke_count, has_noise):
    rng = np.random.default_rng(seed)
    canvas = Image.new("RGBA", size, tuple(rng.integers(256, size=4)))
    if has_noise:
        canvas = Image.fromarray(rng.integers(256, size=(*size[::-1], 4), dtype=np.uint8))
    for _ in range(stroke_count):
        endpoints = (rng.random((2, 2)) * size).ravel().tolist()
        ImageDraw.Draw(canvas).line(
            endpoints, tuple(rng.integers(256, size=4)), int(rng.integers(1, 40))
        )
    try:
        stroke_set, hint = extract_strokes(canvas)
    except InvalidImageError:
        return
    assert np.abs(np.concatenate(stroke_set.strokes) - 0.5).max() < 0.501
    assert 0.12 < stroke_set.aspect_ratio < 8.01
    assert 0 <= hint.confidence < 1
