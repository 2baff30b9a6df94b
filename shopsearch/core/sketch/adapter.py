"""Fit the direct matcher's domain adapter on synthetic sketches of the catalog.

The adapter centers and partially whitens sketch features. It also corrects hubness (some images
score highly for every sketch) by a ridge regression on shape descriptors, which generalizes to
products added later. The constants were chosen on the Zappos `tune` sketches.
"""

from collections.abc import Sequence

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.matching import build_sketch_evidence

HUBNESS_L2_PENALTY = 0.01
SHRINKAGE_COUNT = 20  # With this many sketches, the estimates are shrunk by half.


def fit_adapter(
    spatial: Array, embeddings: Array, rows: Sequence[int], catalog: Catalog
) -> dict[str, Array]:
    """`spatial` (n, 10, channels) and `embeddings` (n, d) encode sketches of the given `rows`."""
    from scipy.special import logsumexp
    from sklearn.linear_model import Ridge

    spatial, embeddings = spatial.astype(np.float32), embeddings.astype(np.float32)
    weight = len(rows) / (len(rows) + SHRINKAGE_COUNT)
    variances, axes = _compute_spectrum(spatial, weight)
    transform = axes * (variances / (variances + 0.3) * (variances + 3) ** -0.25) @ axes.T
    variances, axes = _compute_spectrum(embeddings, weight)
    parameters = {
        keys.SPATIAL: spatial.mean(axis=0) * weight,
        keys.EMBEDDING: embeddings.mean(axis=0) * weight,
        keys.SPATIAL_TRANSFORM: transform,
        keys.EMBEDDING_TRANSFORM: axes * (variances + 4) ** -0.5 @ axes.T,
    }
    sample = catalog.reference_sample
    encodings = [
        {keys.SPATIAL: s, keys.EMBEDDING: e} for s, e in zip(spatial, embeddings, strict=True)
    ]
    sketches = (build_sketch_evidence(encoding, catalog, parameters) for encoding in encodings)
    scores = np.stack([sketch.build_direct_scorer(catalog)(sample)[0] for sketch in sketches])
    # A product's score for its own sketch is not hubness.
    scores[catalog.get_candidates(rows).group_ids[:, None] == sample.group_ids] = 0
    hubness = logsumexp(scores, axis=0)
    model = Ridge(HUBNESS_L2_PENALTY, fit_intercept=False)
    model.fit(sample.shape_descriptors.astype(float), hubness - hubness.mean())
    query = catalog.projection.shape_components @ model.coef_ * weight
    return parameters | {keys.HUBNESS: query.astype(np.float32)}


def _compute_spectrum(samples: Array, weight: float) -> tuple[Array, Array]:
    """Return the channel covariance's eigenvalues, scaled and shrunk toward 1, and eigenvectors."""
    centered = (samples - samples.mean(axis=0)).reshape(-1, samples.shape[-1])
    variances, axes = np.linalg.eigh(centered.T @ centered)
    return weight * variances.clip(0) / max(variances.mean(), 1e-12) + 1 - weight, axes
