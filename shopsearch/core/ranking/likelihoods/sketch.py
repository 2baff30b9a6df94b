"""A query sketch.

Each matcher's score is standardized over the catalog, and their weighted sum is standardized
again to z. The likelihood ratio is a mixture with a mean of 1 over the catalog:

    (1 - lapse) exp(SHARPNESS z) / mean(exp(SHARPNESS z)) + lapse

`lapse` is the probability that the sketch is uninformative, so no sketch excludes a product and a
noise sketch leaves the belief unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer

# Fitted on the `tune` sketches of the Zappos shoes.
SHARPNESS, LAPSE_RATE, EMBEDDING_WEIGHT = 2.4, 0.02, 0.45
COLOR_SHARPNESS = 9.0  # nats per unit of cosine between color histograms
SVM_GAMMA = 0.5  # of the RBF kernel, on descriptors of unit norm


class GeneratedImageSvm(NamedTuple):
    """A one-class SVM fitted on the image that the GAN generates from the sketch."""

    support_vectors: Array  # (m, k)
    dual_coefficients: Array  # (m,)
    weight: float = 0.0  # relative to the direct matcher

    def compute_scores(self, candidates: Candidates) -> Array:
        cosines = candidates.score_shapes(self.support_vectors.astype(np.float32))
        return np.asarray(self.dual_coefficients @ np.exp(2 * SVM_GAMMA * (cosines - 1)))


@dataclass(frozen=True, eq=False)
class SketchEvidence(Evidence):
    shape_queries: Array  # (orientations, k)
    orientation_probabilities: Sequence[float]
    embedding: Array  # (d,)
    hubness_query: Array | None = None  # (k,) scores an image's similarity to sketches in general
    valid_sketch_probability: float = 1.0
    color_histogram: Array | None = None
    color_confidence: float = 0.0
    svm: GeneratedImageSvm | None = None

    name = "sketch"

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        sketch, cache = turns[-1], catalog.reference_sample.cache
        scorer = cache.get_or_compute(
            (sketch, "scorer"), partial(sketch._calibrate_scorer, catalog)
        )
        return lambda batch: batch.cache.get_or_compute(sketch, partial(scorer, batch))

    def build_direct_scorer(self, catalog: Catalog) -> Scorer:
        """Return a scorer of the z-score without the GAN, per orientation: (orientations, n)."""
        standardize, query = partial(standardize_scorer, catalog=catalog), self.embedding[None]
        shape = standardize(lambda batch: batch.score_shapes(self.shape_queries))
        semantic = standardize(
            lambda batch: batch.project_embeddings(query, centered=True) / (batch.norms + 1e-6)
        )
        combined = standardize(lambda batch: shape(batch) + EMBEDDING_WEIGHT * semantic(batch))
        if (hubness_query := self.hubness_query) is None:
            return combined
        return standardize(lambda batch: combined(batch) - batch.score_shapes(hubness_query[None]))

    def _calibrate_scorer(self, catalog: Catalog) -> Scorer:
        z = direct_z = self.build_direct_scorer(catalog)
        if svm := self.svm:
            svm_z = standardize_scorer(svm.compute_scores, catalog)
            z = standardize_scorer(
                lambda batch: direct_z(batch) + svm.weight * svm_z(batch), catalog
            )
        log_priors = np.log(self.orientation_probabilities)[:, None]
        shape_scorer = _build_mixture_scorer(
            lambda batch: np.logaddexp.reduce(SHARPNESS * z(batch) + log_priors),
            self.valid_sketch_probability * (1 - LAPSE_RATE),
            catalog,
        )
        if not self.color_confidence:
            return shape_scorer
        color_scorer = _build_mixture_scorer(
            lambda batch: COLOR_SHARPNESS * (batch.color_histograms @ self.color_histogram),
            self.valid_sketch_probability * self.color_confidence,
            catalog,
        )
        return lambda batch: shape_scorer(batch) + color_scorer(batch)


def standardize_scorer(scorer: Scorer, catalog: Catalog) -> Scorer:
    """Wrap `scorer` to return z-scores over `catalog.reference_sample`, along the last axis."""
    scores = scorer(reference := catalog.reference_sample)
    mean, std = scores.mean(axis=-1, keepdims=True), scores.std(axis=-1, keepdims=True)
    # With one or two products the standard deviation can be 0; the z-scores are then 0.
    std = np.where(std > 1e-6, std, np.inf).astype(np.float32)
    return lambda batch: ((scores if batch is reference else scorer(batch)) - mean) / std


def _build_mixture_scorer(scorer: Scorer, probability: float, catalog: Catalog) -> Scorer:
    """Convert logits to the log-likelihood ratio of evidence informative with `probability`."""
    logits = scorer(catalog.reference_sample)
    offset = np.log(max(probability, 1e-9)) - np.logaddexp.reduce(logits) + np.log(len(logits))
    log_lapse = np.log1p(-probability)
    return lambda batch: np.logaddexp(scorer(batch) + offset, log_lapse).astype(np.float32)
