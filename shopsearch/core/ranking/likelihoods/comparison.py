"""Relative attribute feedback: the target has more, less or the same of an attribute as a pivot.

A ranker's error on a product with score `s` is the same for every question. So the perceived value,
`t ~ N(r s, 1 - r^2)` for reliability `r`, is marginalized once over all of an attribute's answers.
Each answer is an ordinal probit on `t` minus the pivot's perceived value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array, softmax
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer

ANSWERS = ("less", "same", "more")
# In standard deviations. They match UT Zappos50K's annotators: 80% agreement, 40% "equal".
NOISE_STD, SAME_THRESHOLD = 0.6, 0.7
LAPSE_RATE = 0.08

SCORE_GRID = np.linspace(-4, 4, 256, dtype=np.float32)
_PERCEIVED_GRID = np.linspace(-4, 4, 41, dtype=np.float32)


@dataclass(frozen=True)
class ComparisonEvidence(Evidence):
    """The `answer` "more" means that the target has more of `attribute` than the pivot `row`."""

    row: int
    attribute: str
    answer: str

    name = "compare"

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        joints = compute_joint_likelihoods(turns, catalog)
        tables = {index: np.log(joint.sum(axis=1)) for index, joint in joints.items()}

        def score_candidates(candidates: Candidates) -> Array:
            total = np.zeros(len(candidates), np.float32)
            for index, table in tables.items():
                # A product that the attribute does not apply to gets the minimum likelihood.
                grid_indices = get_grid_indices(candidates.attribute_scores[index])
                total += np.append(table, table.min()).take(grid_indices)
            return total

        return score_candidates


def get_grid_indices(scores: Array) -> Array:
    """Return the index of the nearest SCORE_GRID value to each score; len(SCORE_GRID) for NaN."""
    last, low, high = len(SCORE_GRID) - 1, SCORE_GRID[0], SCORE_GRID[-1]
    indices = ((scores - low) * (last / (high - low)) + 0.5).clip(0, last)
    return np.where(np.isnan(indices), last + 1, indices).astype(np.intp)


def compute_joint_likelihoods(
    turns: Sequence[ComparisonEvidence], catalog: Catalog
) -> dict[int, Array]:
    """Return unnormalized p(perceived, answers | score), (score, perceived), by attribute index."""
    turns = sorted(set(turns), key=lambda turn: (turn.attribute, turn.row, turn.answer))
    pivots = catalog.get_candidates([turn.row for turn in turns])
    indices = {key: index for index, key in enumerate(catalog.attributes)}
    log_likelihoods: dict[str, Array] = {}
    for column, turn in enumerate(turns):
        if (key := turn.attribute) in indices:
            pivot = pivots.attribute_scores[indices[key]][column : column + 1]
            if not np.isnan(pivot[0]):
                answers = compute_answer_probabilities(pivot, catalog.attributes[key].reliability)
                log_likelihood = np.log(answers[:, 0, ANSWERS.index(turn.answer)])
                log_likelihoods[key] = log_likelihoods.get(key, 0) + log_likelihood
    return {
        indices[key]: compute_perception_probabilities(catalog.attributes[key].reliability)
        * (np.exp(log_likelihood - log_likelihood.max()) + 1e-6)
        for key, log_likelihood in log_likelihoods.items()
    }


def compute_answer_probabilities(pivot_scores: Array, reliability: float) -> Array:
    """Return p(answer | the target's perceived value, pivot score): (perceived, pivots, 3)."""
    from scipy.special import ndtr

    reliability = _clip_reliability(reliability)
    margin = _PERCEIVED_GRID[:, None] - reliability * pivot_scores
    std = (NOISE_STD**2 + 1 - reliability**2) ** 0.5
    less, more = ndtr((-SAME_THRESHOLD - margin) / std), ndtr((margin - SAME_THRESHOLD) / std)
    probabilities: Array = np.stack([less, 1 - less - more, more], axis=-1)
    return (probabilities * (1 - LAPSE_RATE) + LAPSE_RATE / 3).astype(np.float32)


@lru_cache(maxsize=256)
def compute_perception_probabilities(reliability: float) -> Array:
    """Return p(perceived value | score): (score, perceived). Each row sums to 1."""
    reliability = _clip_reliability(reliability)
    residuals = _PERCEIVED_GRID - reliability * SCORE_GRID[:, None]
    return softmax(-np.square(residuals) / (2 * (1 - reliability**2)))


def _clip_reliability(reliability: float) -> float:
    return min(max(float(reliability), 0.05), 0.98)
