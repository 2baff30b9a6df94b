"""An answer to "Which color?" or "Which type?": one of the offered facet values, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer

LAPSE_RATE = 0.22  # assumed; covers both wrong answers and wrong catalog data
_ROWS_PER_CENTROID = 8


@dataclass(frozen=True)
class FacetEvidence(Evidence):
    facet: str
    value: str | None
    options: tuple[str, ...]

    name = "facet"
    requires_image = False

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        def score_candidates(candidates: Candidates) -> Array:
            total = np.zeros(len(candidates), np.float32)
            for turn in turns:
                compute = partial(turn._compute_log_likelihood, catalog, candidates)
                total += candidates.cache.get_or_compute(turn, compute)
            return total

        return score_candidates

    def _compute_log_likelihood(self, catalog: Catalog, candidates: Candidates) -> Array:
        rows = _sample_cluster_rows(catalog) if candidates.are_centroids else candidates
        memberships = catalog.facet_table.get_memberships(rows, self.facet, self.options)
        column = -1 if self.value is None else self.options.index(self.value)
        likelihoods = compute_answer_probabilities(*memberships)[:, column]
        if candidates.are_centroids:
            likelihoods = likelihoods.reshape(-1, _ROWS_PER_CENTROID).mean(axis=1)[candidates.rows]
        return np.log(likelihoods, dtype=np.float32)


def compute_answer_probabilities(memberships: Array, has_value: Array) -> Array:
    """Return p(answer | target) as (n, k + 1), from `memberships` (n, k). The last is "none".

    All answers are equally probable for a target that has no value for the facet.
    """
    totals = memberships.sum(axis=1, keepdims=True)
    true_answers = np.hstack([memberships / totals.clip(min=1), (1 - totals).clip(min=0)])
    weights = (1 - LAPSE_RATE) * has_value[:, None].astype(np.float32)
    return np.asarray(weights * true_answers + (1 - weights) / true_answers.shape[1])


def _sample_cluster_rows(catalog: Catalog) -> Candidates:
    """Return `_ROWS_PER_CENTROID` evenly spaced rows of each cluster, in cluster order."""
    starts = catalog.base.cluster_starts
    offsets = np.outer(np.diff(starts), np.arange(_ROWS_PER_CENTROID)) // _ROWS_PER_CENTROID
    rows = (starts[:-1, None] + offsets).ravel()
    return catalog.cache.get_or_compute("cluster rows", lambda: catalog.get_candidates(rows))
