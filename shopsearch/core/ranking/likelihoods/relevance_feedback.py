"""Binary relevance feedback: "more like this" and "not this"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.similarity import compute_design_similarity, compute_distances
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer

SIMILARITY_WEIGHT = 14.0  # nats per unit of design similarity
# In nats: a disliked appearance's penalty, and the peak of an RBF penalty on its neighbors.
DISLIKE_PENALTY, NEIGHBOR_PENALTY, NEIGHBOR_RADIUS = 8.0, 2.0, 0.55


@dataclass(frozen=True)
class _RelevanceEvidence(Evidence):
    row: int

    @classmethod
    def _get_rows_with_image(cls, turns: Sequence[Self], catalog: Catalog) -> Candidates:
        candidates = catalog.get_candidates(sorted({turn.row for turn in turns}))
        return catalog.get_candidates(candidates.rows[candidates.has_image])


class LikeEvidence(_RelevanceEvidence):
    name = "like"

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        liked = cls._get_rows_with_image(turns, catalog)
        # Likes are correlated, so their total weight grows only with the square root of the count.
        weight = SIMILARITY_WEIGHT / np.sqrt(max(len(liked), 1))
        return lambda candidates: weight * compute_design_similarity(liked, candidates).sum(axis=0)

    def get_forced_candidates(self, catalog: Catalog) -> Sequence[int]:
        return (self.row,)


class DislikeEvidence(_RelevanceEvidence):
    name = "dislike"
    requires_image = False

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        disliked, rows = cls._get_rows_with_image(turns, catalog), np.unique([t.row for t in turns])

        def score_candidates(candidates: Candidates) -> Array:
            kernel = np.exp(-np.square(compute_distances(disliked, candidates) / NEIGHBOR_RADIUS))
            penalties: Array = NEIGHBOR_PENALTY * kernel.sum(axis=0) * candidates.has_image
            return -DISLIKE_PENALTY * candidates.compute_membership(rows) - penalties

        return score_candidates
