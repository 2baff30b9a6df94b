import numpy as np
import pytest
from PIL import Image, ImageDraw

from shopsearch.core.encoder import ImageEncoderOutput
from shopsearch.core.sketch.gan.dataset import GanExample, sample_batch
from shopsearch.core.sketch.strokes import compute_bounding_box, extract_strokes
from shopsearch.core.vision.descriptor import compute_packed_descriptors, unpack_descriptors
from shopsearch.core.vision.segmentation import crop_foreground
from tests.support.sketches import sketch_shoe


def compute_iou(sketch, shoe):
    sketch_mask = (
        extract_strokes(sketch)[0].render_interior(64, compute_bounding_box(margin=0.03)) > 0
    )
    product_mask = (
        np.asarray(Image.fromarray(crop_foreground(shoe.image).mask).resize((64, 64))) > 127
    )
    return (sketch_mask & product_mask).sum() / (sketch_mask | product_mask).sum()


def test_higher_skill_increases_iou_with_the_product(shoes):
    low_skill_iou, high_skill_iou = (
        np.mean(
            [compute_iou(sketch_shoe(shoe, n, skill), shoe) for n, shoe in enumerate(shoes[::4])]
        )
        for skill in (0, 1)
    )
    assert 0.5 < low_skill_iou < high_skill_iou - 0.05


def test_synthesis_is_deterministic_in_the_seed(shoes):
    assert sketch_shoe(shoes[0], 1) == sketch_shoe(shoes[0], 1) != sketch_shoe(shoes[0], 2)


def test_segmentation_excludes_skin():
    image = Image.new("RGB", (300, 400), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((115, 10, 185, 110), (214, 160, 130))
    draw.rectangle((100, 100, 200, 400), (214, 160, 130))
    draw.rectangle((70, 120, 230, 280), (30, 90, 200))
    image_mask = crop_foreground(image).image_mask
    assert image_mask[130:270, 80:220].all()
    assert not image_mask[:110].any()
    assert not image_mask[290:].any()


DEGENERATE_IMAGES = [
    Image.new("RGB", (200, 200), "white"),
    Image.new("RGB", (1, 1)),
    Image.new("RGB", (448, 2), "red"),
    Image.fromarray(np.random.default_rng(0).integers(256, size=(90, 60, 3), dtype=np.uint8)),
]


@pytest.mark.parametrize("image", DEGENERATE_IMAGES)
@pytest.mark.parametrize(("grid_size", "channel_count"), [(14, 768), (7, 32)])
def test_any_image_and_encoder_yield_a_512_byte_descriptor(image, grid_size, channel_count):
    tokens = (
        np.random.default_rng(0)
        .normal(size=(1, grid_size, grid_size, channel_count))
        .astype(np.float32)
    )
    shapes = compute_packed_descriptors([image], ImageEncoderOutput(np.ones((1, 8)), tokens))
    assert (shapes.shape, shapes.dtype) == ((1, 512), np.uint8)
    assert np.linalg.norm(unpack_descriptors(shapes)) == pytest.approx(0.94, abs=0.1)


@pytest.mark.parametrize("size", [32, 256])
def test_any_image_yields_a_training_pair(size):
    examples = [GanExample.from_image(image, size) for image in DEGENERATE_IMAGES]
    assert sample_batch(examples, 24, np.random.default_rng(0)).shape == (24, size, size, 8)
