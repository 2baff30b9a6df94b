import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from catalog.synthetic_shoes.shoe import COLORS
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import SketchEvidence
from shopsearch.core.ranking.likelihoods.sketch import LAPSE_RATE
from shopsearch.core.sketch.encoding import encode_sketch
from shopsearch.core.sketch.matching import build_sketch_evidence
from shopsearch.core.sketch.random_sketches import generate_noise_sketch
from shopsearch.core.sketch.strokes import compute_bounding_box
from shopsearch.core.vision.features import extract_image_features
from tests.support.sketches import draw_boot, sketch_shoe


@pytest.fixture(scope="module")
def score_sketch(encoder, shoe_catalog):
    def score_sketch(image, catalog=shoe_catalog):
        sketch = build_sketch_evidence(encode_sketch(image, encoder, catalog), catalog)
        return SketchEvidence.build_scorer([sketch], catalog)(catalog.all_candidates)

    return score_sketch


def build_catalog(features, encoder):
    documents = [
        Document(str(n), str(n), "", image_features=[value]) for n, value in enumerate(features)
    ]
    return Catalog(Segment.build(documents, encoder.model_id))


def test_untrained_matcher_ranks_the_target_highly(score_sketch, shoes, shoe_catalog):
    ranks = []
    for shoe in shoes[::8]:
        scores = score_sketch(sketch_shoe(shoe))
        ranks.append((scores >= scores[shoe_catalog.get_row(shoe.product_id)]).sum())
    assert np.median(ranks) <= 6


def test_scores_are_invariant_to_mirroring(score_sketch, shoes):
    for sketch in (draw_boot(), sketch_shoe(shoes[3])):
        assert np.corrcoef(score_sketch(sketch), score_sketch(ImageOps.mirror(sketch)))[0, 1] > 0.97


def test_mirrored_product_in_a_mixed_catalog_is_found(score_sketch, shoes, encoder):
    subset = list({shoe.style: shoe for shoe in shoes}.values())[:10]
    mirrored = extract_image_features(
        encoder, [ImageOps.mirror(shoe.image) for shoe in subset[::2]]
    )
    catalog = build_catalog([*mirrored, *(shoe.features for shoe in subset[1::2])], encoder)
    is_top_result = [
        catalog.get_product_id(score_sketch(sketch_shoe(shoe, skill=0.9), catalog).argmax())
        == str(number)
        for number, shoe in enumerate(subset[::2])
    ]
    assert sum(is_top_result) >= 3


def test_likelihood_has_unit_mean_and_a_lower_bound(score_sketch):
    scores = score_sketch(draw_boot())
    assert np.exp(scores).mean() == pytest.approx(1, abs=0.01)
    assert scores.min() >= np.log(LAPSE_RATE) - 1e-3
    assert scores.max() > 1.5


@pytest.mark.parametrize("style", range(4))
def test_noise_sketch_has_nearly_constant_scores(score_sketch, style):
    lines = generate_noise_sketch(np.random.default_rng(100 + style), style).render_lines(
        400, compute_bounding_box(), 3
    )
    assert np.ptp(score_sketch(Image.fromarray(255 - lines))) < 0.5


def test_color_fill_favors_the_matching_variant(score_sketch, shoes, shoe_catalog):
    target, other = next(
        (first, second)
        for first in shoes
        for second in shoes
        if first.group == second.group
        and first.color in ("red", "blue", "green")
        and second is not first
    )
    plain = sketch_shoe(target, skill=0.9)
    colored = np.array(plain)
    interior = cv2.morphologyEx(255 - colored[..., 0], cv2.MORPH_CLOSE, np.ones((61, 61)))
    colored[(interior > 127) & (colored[..., 0] > 127)] = COLORS[target.color]
    rows = [shoe_catalog.get_row(shoe.product_id) for shoe in (other, target)]
    before, after = (
        np.diff(score_sketch(image)[rows])[0] for image in (plain, Image.fromarray(colored))
    )
    assert after > max(before, 0) + 1


@pytest.mark.parametrize("count", [0, 1, 2])
def test_sketch_search_works_on_tiny_catalogs(encoder, shoes, count):
    documents = [
        Document(str(n), str(n), "", image_features=[shoe.features])
        for n, shoe in enumerate(shoes[:count])
    ]
    catalog = Catalog(
        Segment.build([*documents, Document("card", "card", "Gift card")], encoder.model_id)
    )
    sketch = build_sketch_evidence(
        encode_sketch(draw_boot(line_color="red"), encoder, catalog), catalog
    )
    assert Belief(filter_products(catalog), [sketch]).probabilities.sum() == pytest.approx(1)
