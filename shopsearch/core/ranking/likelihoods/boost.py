"""Merchandising boosts: a prior over appearances, expressed as evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer


@dataclass(frozen=True, eq=False)
class BoostEvidence(Evidence):
    log_weights: Mapping[int, float]  # by primary image row; a negative value demotes the row

    name = "boost"
    requires_image = False
    is_user_feedback = False

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        totals: Counter[int] = Counter({-1: 0})
        for turn in turns:
            totals.update(turn.log_weights)
        rows = np.array(sorted(totals))
        log_weights = np.array([totals[row] for row in rows.tolist()], np.float32)

        def score_candidates(candidates: Candidates) -> Array:
            if candidates.are_centroids:
                return np.zeros(len(candidates), np.float32)
            indices = rows.searchsorted(candidates.primary_image_rows, "right") - 1
            return np.where(rows[indices] == candidates.primary_image_rows, log_weights[indices], 0)

        return score_candidates

    def get_forced_candidates(self, catalog: Catalog) -> Sequence[int]:
        return list(self.log_weights)
