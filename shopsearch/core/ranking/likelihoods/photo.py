"""A query photo of the target product or of a similar one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.ranking.likelihoods.base import Evidence, MaxCosine, Scorer
from shopsearch.core.vision.features import deserialize_features

# In nats: per unit of embedding cosine, per unit of color cosine, and for a duplicate image.
COSINE_WEIGHT, COLOR_WEIGHT, DUPLICATE_WEIGHT = 60.0, 3.0, 12.0
# With the default encoder, images of unrelated objects have a cosine of about 0.5.
MIN_MATCH_COSINE = 0.6


@dataclass(frozen=True)
class PhotoEvidence(Evidence):
    image_features: bytes

    name = "photo"

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        queries = deserialize_features([turn.image_features for turn in turns])

        def score_candidates(candidates: Candidates) -> Array:
            # Not centered: centering would match a phone photo with the catalog's outliers.
            cosines = candidates.project_embeddings(queries.embeddings)
            duplicate_scores = DUPLICATE_WEIGHT * np.exp((cosines.clip(max=1) - 1) / 0.012)
            color_scores = COLOR_WEIGHT * (queries.color_histograms @ candidates.color_histograms.T)
            return np.asarray(COSINE_WEIGHT * cosines + duplicate_scores + color_scores).sum(axis=0)

        return score_candidates

    def has_no_match(self, filtered_set: FilteredSet, compute_max_cosine: MaxCosine) -> bool:
        embedding = deserialize_features([self.image_features]).embeddings[0]
        return compute_max_cosine(embedding) < MIN_MATCH_COSINE
