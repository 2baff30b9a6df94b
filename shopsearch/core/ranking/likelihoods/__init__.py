"""The likelihood of each type of feedback given the target product, one module per type."""

from shopsearch.core.ranking.likelihoods.base import Evidence
from shopsearch.core.ranking.likelihoods.boost import BoostEvidence
from shopsearch.core.ranking.likelihoods.comparison import ComparisonEvidence
from shopsearch.core.ranking.likelihoods.facet import FacetEvidence
from shopsearch.core.ranking.likelihoods.photo import PhotoEvidence
from shopsearch.core.ranking.likelihoods.pick import PickEvidence
from shopsearch.core.ranking.likelihoods.relevance_feedback import DislikeEvidence, LikeEvidence
from shopsearch.core.ranking.likelihoods.seen import SeenEvidence
from shopsearch.core.ranking.likelihoods.sketch import SketchEvidence
from shopsearch.core.ranking.likelihoods.text import TextEvidence

__all__ = [
    "BoostEvidence",
    "ComparisonEvidence",
    "DislikeEvidence",
    "Evidence",
    "FacetEvidence",
    "LikeEvidence",
    "PhotoEvidence",
    "PickEvidence",
    "SeenEvidence",
    "SketchEvidence",
    "TextEvidence",
]
