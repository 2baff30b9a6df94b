"""A pick of the closest shown product, or of none: a softmax over distances to the target.

The distance depends on what the user attends to. That is one latent variable per search, which
is marginalized over all of its picks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.similarity import compute_distances, compute_scaled_distances
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer

# A user answers "none" about half the time when the nearest shown product is at this distance.
NONE_DISTANCE = 0.7


@dataclass(frozen=True)
class PickModel:
    # Per attention mode (shape, color, style), the inverse temperature of each of FEATURE_BLOCKS.
    # The first row and `lapse_rate` are fitted to people's votes on shoe triplets; the rest is
    # assumed.
    block_scales: tuple[tuple[float, ...], ...] = (
        (6.0, 6.9, 0.5, 3.3, 8.6),
        (7.0, 7.0, 8.0, 8.0, 7.0),
        (6.0, 14.0, 2.0, 3.0, 3.0),
    )
    attention_prior: tuple[float, ...] = (0.6, 0.3, 0.1)
    lapse_rate: float = 0.077

    def to_json(self) -> dict[str, Any]:
        return {
            "block_scales": self.block_scales,
            "attention_prior": self.attention_prior,
            "lapse_rate": self.lapse_rate,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        block_scales = tuple(map(tuple, stored["block_scales"]))
        return cls(block_scales, tuple(stored["attention_prior"]), stored["lapse_rate"])


DEFAULT_PICK_MODEL = PickModel()


@dataclass(frozen=True)
class PickEvidence(Evidence):
    row: int | None
    shown_rows: tuple[int, ...]
    model: PickModel = DEFAULT_PICK_MODEL

    name = "pick"

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        def score_candidates(candidates: Candidates) -> Array:
            log_joint = compute_log_joint(turns[0].model, turns, catalog, candidates)
            peak = log_joint.max(axis=0)
            return np.asarray(peak + np.log(np.exp(log_joint - peak).sum(axis=0)))

        return score_candidates

    def get_forced_candidates(self, catalog: Catalog) -> Sequence[int]:
        return () if self.row is None else (self.row,)

    def compute_log_likelihood(self, catalog: Catalog, candidates: Candidates) -> Array:
        """Return (attention modes, n), or a shape that broadcasts to it."""
        rows = sorted({row for row in (*self.shown_rows, self.row) if row is not None})
        if not rows:
            return np.zeros(len(candidates), np.float32)
        shown = catalog.cache.get_or_compute(self, lambda: catalog.get_candidates(rows))
        lapse_rate = self.model.lapse_rate
        if self.row is None:
            min_distances: Array = compute_distances(shown, candidates, NONE_DISTANCE).min(axis=0)
            return np.log(lapse_rate + 1 - np.exp(-(min_distances**3)), dtype=np.float32)
        weights = compute_choice_weights(shown, candidates, self.model.block_scales)
        probabilities: Array = weights[:, rows.index(self.row)] / weights.sum(axis=1)
        return np.log(probabilities * (1 - lapse_rate) + lapse_rate / len(rows), dtype=np.float32)


def compute_log_joint(
    model: PickModel, picks: Sequence[PickEvidence], catalog: Catalog, candidates: Candidates
) -> Array:
    """Return log p(attention mode, `picks` | target): (attention modes, len(candidates))."""
    total = np.log(model.attention_prior, dtype=np.float32)[:, None].repeat(len(candidates), 1)
    for pick in picks:
        compute = partial(pick.compute_log_likelihood, catalog, candidates)
        total += candidates.cache.get_or_compute(pick, compute)
    return total


def compute_choice_weights(
    shown: Candidates, targets: Candidates, block_scales: Sequence[Sequence[float]]
) -> Array:
    """Return unnormalized p(pick | target): (len(block_scales), len(shown), len(targets))."""
    weights = compute_scaled_distances(shown, targets, np.array(block_scales, np.float32))
    # Clipping keeps the exponential from underflowing float32.
    np.negative(weights.clip(max=70, out=weights), out=weights)
    return np.exp(weights, out=weights)
