from dataclasses import replace

import numpy as np

from catalog.synthetic_shoes import generate_shoes, render_shoe
from catalog.synthetic_shoes.styles import STYLES

SHOES = generate_shoes(300, 0)


def render_pixels(shoe):
    return np.asarray(render_shoe(shoe, 96), float)


def measure_aspect_ratio(shoe):
    rows, columns = np.nonzero(render_pixels(shoe).min(axis=2) < 200)
    return np.ptp(rows) / np.ptp(columns)


def get_first_shoe(style):
    return next(shoe for shoe in SHOES if shoe.style == style)


def test_generation_is_deterministic_per_seed():
    assert generate_shoes(40, 0) == SHOES[:40] != generate_shoes(40, 1)
    assert len({shoe.id for shoe in SHOES}) == 300
    assert {shoe.style for shoe in SHOES} == set(STYLES)


def test_images_are_unique_and_have_a_white_border():
    images = np.array([render_pixels(shoe) for shoe in SHOES])
    assert min(images[:, [0, -1]].min(), images[:, :, [0, -1]].min()) > 250
    assert len({image.tobytes() for image in images}) == len(SHOES)


def test_parameters_affect_the_rendered_image():
    pump, boot = replace(get_first_shoe("pump"), heel_shape="stiletto"), get_first_shoe("knee boot")
    ratios = [measure_aspect_ratio(replace(pump, heel=heel)) for heel in (3, 6, 10)]
    assert ratios[0] < ratios[1] < ratios[2]
    assert measure_aspect_ratio(replace(boot, shaft=20)) < measure_aspect_ratio(
        replace(boot, shaft=38)
    )
    assert measure_aspect_ratio(replace(pump, toe="pointed")) < measure_aspect_ratio(
        replace(pump, toe="round")
    )
    red, _, blue = render_pixels(replace(boot, color="red")).mean(axis=(0, 1))
    assert red > blue + 10
