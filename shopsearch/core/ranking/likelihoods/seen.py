"""Results that were on the user's screen and that the user did not open."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer
from shopsearch.core.ranking.likelihoods.boost import BoostEvidence

OVERLOOK_RATE = 0.2  # assumed: the probability of passing over the target when it is displayed
MAX_COUNTED_IMPRESSIONS = 3  # Repeated impressions are correlated, so the penalty is bounded.


@dataclass(frozen=True)
class SeenEvidence(Evidence):
    rows: frozenset[int]  # primary image rows

    name = "seen"
    requires_image = False
    is_user_feedback = False

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        counts = Counter(row for turn in turns for row in turn.rows)
        log_weights = {
            row: math.log(OVERLOOK_RATE) * min(count, MAX_COUNTED_IMPRESSIONS)
            for row, count in counts.items()
        }
        return BoostEvidence.build_scorer([BoostEvidence(log_weights)], catalog)
