import numpy as np
import pytest
from PIL import Image, ImageDraw

from shopsearch.core.attributes import vocabulary
from shopsearch.core.attributes.proposal import propose_attributes
from shopsearch.core.attributes.zero_shot import ZeroShotAttributeBuilder
from shopsearch.core.vision.features import deserialize_features


@pytest.fixture(scope="module")
def features(shoes):
    return deserialize_features([shoe.features for shoe in shoes])


@pytest.fixture(scope="module")
def builder(encoder, features):
    return ZeroShotAttributeBuilder(encoder, features.embeddings, features.color_histograms)


def build_attribute(builder, word):
    return builder.build_attribute(vocabulary.get_adjective(word))


def compute_correlation(builder, word, ground_truth):
    return np.corrcoef(builder.embeddings @ build_attribute(builder, word).direction, ground_truth)[
        0, 1
    ]


def test_attribute_scores_correlate_with_generator_parameters(builder, shoes):
    assert compute_correlation(builder, "high-heeled", [shoe.heel for shoe in shoes]) > 0.6
    assert compute_correlation(builder, "tall", [shoe.shaft for shoe in shoes]) > 0.5


def test_custom_adjective_correlates_with_generator_parameters(builder, shoes):
    assert vocabulary.get_adjective("boot-like") == vocabulary.make_custom_adjective("boot-like")
    assert compute_correlation(builder, "boot-like", [shoe.shaft > 0 for shoe in shoes]) > 0.6


def test_light_attribute_separates_light_from_dark_colors(builder, shoes):
    scores = builder.embeddings @ build_attribute(builder, "light").direction
    light = [s for s, shoe in zip(scores, shoes, strict=True) if shoe.color in ("white", "beige")]
    dark = [s for s, shoe in zip(scores, shoes, strict=True) if shoe.color in ("black", "navy")]
    assert min(light) > max(dark)


def test_nonvisual_adjective_has_low_reliability(builder):
    assert (
        build_attribute(builder, "honest").reliability
        < 0.55
        < 0.7
        < build_attribute(builder, "high-heeled").reliability
    )


def test_proposed_attributes_are_applicable_and_not_redundant(builder):
    proposed = propose_attributes(builder)
    keys = {attribute.key for attribute in proposed}
    assert 6 <= len(keys) <= 10
    assert "light" in keys
    assert not keys & {"long-sleeved", "loose", "rustic"}
    scores = [builder.embeddings @ attribute.direction for attribute in proposed]
    assert np.abs(np.corrcoef(scores) - np.eye(len(keys))).max() <= 0.86


def draw_t_shirt(color):
    image = Image.new("RGB", (224, 224), "white")
    left = [(88, 30), (55, 40), (15, 85), (45, 108), (64, 88), (62, 200)]
    outline = [*left, *((224 - x, y) for x, y in reversed(left)), (124, 46), (100, 46)]
    ImageDraw.Draw(image).polygon(outline, color, "black")
    return image


def test_gate_excludes_other_categories(encoder, features):
    shirts = encoder.encode_images(
        [draw_t_shirt(c) for c in ("red", "navy", "green", "gray")]
    ).embeddings
    mixed = ZeroShotAttributeBuilder(
        encoder, np.concatenate([features.embeddings[:60], shirts[:3]])
    )
    heel = build_attribute(mixed, "high-heeled")
    assert (features.embeddings[60:] @ heel.gate + heel.gate_offset > 0).all()
    assert (shirts @ heel.gate + heel.gate_offset < 0).all()
    assert mixed.get_applicable_categories(vocabulary.get_adjective("colorful")) == (
        "footwear",
        "tops",
    )


@pytest.mark.parametrize("rows", [[0, 1, 2], [0] * 20], ids=["three", "identical"])
def test_degenerate_sample_gets_default_reliability(builder, encoder, features, rows):
    small_builder = ZeroShotAttributeBuilder(
        encoder, features.embeddings[rows], features.color_histograms[rows]
    )
    small_builder._text_cache = builder._text_cache
    attribute = build_attribute(small_builder, "light")
    assert np.linalg.norm(attribute.direction) == pytest.approx(1, abs=1e-3)
    assert attribute.reliability == 0.5


def test_builtin_adjectives_have_known_categories_and_both_languages():
    for adjective in vocabulary.get_builtin_adjectives():
        assert set(adjective.categories) <= set(vocabulary.get_category_nouns())
        assert [len(pair) for pair in adjective.comparatives.values()] == [2, 2]
