"""Pairwise measures between appearances. Each returns (len(queries), len(candidates))."""

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.snapshot.projection import FEATURE_BLOCKS

_SHAPE_WEIGHT = 0.3
# (SIMILARITY_DIM, blocks): the one-hot block of each similarity feature.
BLOCK_INDICATORS = np.eye(len(FEATURE_BLOCKS), dtype=np.float32).repeat(
    [block.dim for block in FEATURE_BLOCKS.values()], axis=0
)


def compute_distances(queries: Candidates, candidates: Candidates, scale: float = 1.0) -> Array:
    """Return perceptual distances divided by `scale`. Random products are about 1.4 apart."""
    scales = np.full((1, len(FEATURE_BLOCKS)), 1 / scale, np.float32)
    return np.asarray(compute_scaled_distances(queries, candidates, scales)[0])


def compute_scaled_distances(
    queries: Candidates, candidates: Candidates, block_scales: Array
) -> Array:
    """Return one distance matrix per row of `block_scales`, (m, blocks), stacked on axis 0."""

    def augment_features() -> Array:
        features = candidates.similarity_features
        block_norms = np.square(features) @ BLOCK_INDICATORS
        return np.column_stack([features, block_norms, np.ones(len(features), np.float32)])

    # With augmented features, one matrix product gives the scaled |a|^2 - 2 a.b + |b|^2.
    block_weights = np.square(block_scales)[:, None].repeat(len(queries), axis=1)
    weighted = block_weights @ BLOCK_INDICATORS.T * queries.similarity_features
    norms = (weighted * queries.similarity_features).sum(axis=2, keepdims=True)
    left = np.concatenate([-2 * weighted, block_weights, norms], axis=2)
    right = candidates.cache.get_or_compute("augmented", augment_features)
    squared: Array = left.reshape(-1, right.shape[1]) @ right.T
    np.sqrt(np.abs(squared, out=squared), out=squared)
    return squared.reshape(len(block_scales), len(queries), len(candidates))


def compute_design_similarity(queries: Candidates, candidates: Candidates) -> Array:
    """Return a similarity from about 0 to 1 that is insensitive to color and to the wearer."""
    semantic_scores = candidates.compute_centered_cosines(queries.embeddings)
    shape_scores = candidates.score_projected_shapes(queries.shape_descriptors)
    return np.asarray((1 - _SHAPE_WEIGHT) * semantic_scores + _SHAPE_WEIGHT * shape_scores)
