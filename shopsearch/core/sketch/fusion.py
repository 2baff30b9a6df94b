"""Fit the weight of the GAN matcher relative to the direct matcher, on held-out products."""

from collections.abc import Mapping, Sequence

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.sketch import GeneratedImageSvm, standardize_scorer
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.matching import build_sketch_evidence
from shopsearch.core.sketch.rendering import fit_one_class_svm

L2_PENALTY = 5.0  # on the GAN matcher's weight, for catalogs with few held-out products


def fit_fusion(
    sketches: Mapping[str, Array],
    rows: Sequence[int],
    catalog: Catalog,
    parameters: Mapping[str, Array],
) -> dict[str, Array]:
    """`sketches` maps `SPATIAL`, `EMBEDDING` and `GENERATED` to arrays with one entry per row.

    The result's `RANKS`, (3, n), are the targets' ranks by the direct, GAN and fused matchers.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    fitted = {keys.GENERATED_MEAN: sketches[keys.GENERATED].astype(np.float32).mean(axis=0)}
    encodings = [{key: array[i] for key, array in sketches.items()} for i in range(len(rows))]
    pairs, parameters = zip(encodings, rows, strict=True), {**parameters, **fitted}
    scores = np.stack([_compute_z_scores(*pair, catalog, parameters) for pair in pairs], axis=1)

    def compute_loss(weights: Array) -> float:
        cross_entropy = -log_softmax(np.tensordot(weights, scores, 1), axis=1)[:, 0].sum()
        return float(cross_entropy + L2_PENALTY * weights[1] ** 2)

    direct_weight, gan_weight = minimize(compute_loss, [2.0, 0.1], bounds=[(0.5, 20), (0, 20)]).x
    weight = gan_weight / direct_weight
    scores = np.stack([*scores, scores[0] + weight * scores[1]])
    ranks = 1 + (scores[..., 1:] > scores[..., :1]).sum(axis=2)
    return fitted | {keys.GENERATED_WEIGHT: np.array(weight), keys.RANKS: ranks}


def _compute_z_scores(
    encoding: Mapping[str, Array], row: int, catalog: Catalog, parameters: Mapping[str, Array]
) -> Array:
    """Return both matchers' z-scores for `row`, then for the reference sample: (2, 1 + n)."""
    target, sample = catalog.get_candidates([row]), catalog.reference_sample
    score_direct = build_sketch_evidence(encoding, catalog, parameters).build_direct_scorer(catalog)
    fitted = fit_one_class_svm(encoding[keys.GENERATED], catalog, parameters)
    svm = GeneratedImageSvm(fitted[keys.SUPPORT_VECTORS], fitted[keys.DUAL_COEFFICIENTS])
    score_generated = standardize_scorer(svm.compute_scores, catalog)
    z = np.hstack([np.stack([score_direct(c)[0], score_generated(c)]) for c in (target, sample)])
    z[:, 1:][:, sample.group_ids == target.group_ids] = -10
    return z.astype(np.float64)
