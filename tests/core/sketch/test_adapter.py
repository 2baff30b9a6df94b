import numpy as np
import pytest

from shopsearch.core.ranking.likelihoods import SketchEvidence
from shopsearch.core.sketch.adapter import fit_adapter
from shopsearch.core.sketch.encoding import encode_sketch
from shopsearch.core.sketch.fusion import fit_fusion
from shopsearch.core.sketch.matching import build_sketch_evidence
from tests.support.sketches import sketch_shoe


@pytest.fixture(scope="module")
def encoded_sketches(encoder, shoes, shoe_catalog):
    """Spatial descriptors, embeddings and rows for a low-skill sketch of every second shoe."""
    encodings = [
        encode_sketch(sketch_shoe(shoe, n, 0.1), encoder, shoe_catalog)
        for n, shoe in enumerate(shoes[::2])
    ]
    descriptors, embeddings = (
        np.stack([encoding[name] for encoding in encodings]) for name in ("layout", "vector")
    )
    return (
        descriptors,
        embeddings,
        np.array([shoe_catalog.get_row(s.product_id) for s in shoes[::2]]),
    )


def test_adapter_improves_likelihood_of_held_out_sketches(encoded_sketches, shoe_catalog):
    def compute_mean_log_likelihood(parameters):
        log_likelihoods = []
        for spatial, embedding, row in zip(*(part[1::2] for part in encoded_sketches), strict=True):
            sketch = build_sketch_evidence(
                {"layout": spatial, "vector": embedding}, shoe_catalog, parameters
            )
            log_likelihoods.append(
                SketchEvidence.build_scorer([sketch], shoe_catalog)(shoe_catalog.all_candidates)[
                    row
                ]
            )
        return np.mean(log_likelihoods)

    parameters = fit_adapter(*(part[::2] for part in encoded_sketches), shoe_catalog)
    assert compute_mean_log_likelihood(parameters) > compute_mean_log_likelihood(None) > 0


def test_fusion_weight_favors_the_informative_matcher(encoded_sketches, shoe_catalog):
    descriptors, embeddings, rows = encoded_sketches

    def fit_generated_weight(direct, generated):
        augmentations = np.stack([descriptors[generated]] * 3, axis=1)
        sketches = {
            "layout": descriptors[direct],
            "vector": embeddings[direct],
            "generated": augmentations,
        }
        parameters = fit_adapter(*encoded_sketches, shoe_catalog)
        return fit_fusion(sketches, rows, shoe_catalog, parameters)["generated_weight"]

    matched, shuffled = np.arange(len(rows)), np.random.default_rng(0).permutation(len(rows))
    assert fit_generated_weight(direct=matched, generated=shuffled) < 0.15
    assert fit_generated_weight(direct=shuffled, generated=matched) > 1
