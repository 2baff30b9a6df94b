"""A weighted sample of the belief, on which a prompt's information gain is estimated."""

from typing import NamedTuple

import numpy as np

from shopsearch.core.arrays import Array, top_k_indices
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.ranking.belief import Belief

TOP_COUNT, DRAW_COUNT = 48, 208


class BeliefSample(NamedTuple):
    candidates: Candidates  # distinct primary images, most probable first
    weights: Array  # float32, summing to one


def sample_belief(belief: Belief) -> BeliefSample:
    """Return the `TOP_COUNT` most probable candidates and a systematic sample of the rest.

    The sample is deterministic, and stratified by cluster because rows are in cluster order.
    """
    scores = belief.relative_probabilities
    mass = belief.probabilities * belief.candidates.has_image
    top = top_k_indices(scores * (mass > 0), 0 if belief.has_no_feedback else TOP_COUNT)
    indices = top[mass[top] > 0]
    weights = mass[indices]
    mass[indices] = 0
    if mass.any():
        cumulative = mass.cumsum()
        interval = cumulative[-1] / DRAW_COUNT
        drawn = cumulative.searchsorted((np.arange(DRAW_COUNT) + 0.5) * interval)
        indices = np.append(indices, drawn[np.argsort(-scores[drawn], kind="stable")])
        weights = np.append(weights, np.full(DRAW_COUNT, interval))
    rows, first_indices, inverse, _ = np.unique_all(belief.candidates.primary_image_rows[indices])
    order = first_indices.argsort()
    row_weights = np.bincount(inverse, weights)[order] / weights.sum()
    return BeliefSample(belief.catalog.get_candidates(rows[order]), row_weights.astype(np.float32))
