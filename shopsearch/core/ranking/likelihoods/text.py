"""A text query: hybrid scoring by embedding similarity, BM25F and membership of the match set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array, top_k_indices
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.base import Evidence, Scorer
from shopsearch.core.text.keywords import KeywordQuery, Synonyms
from shopsearch.core.text.match_set import COLOR_TERMS, find_excluded, find_matches

# In nats. SEMANTIC_WEIGHT is slightly below SigLIP's logit scale. The others are set so that a
# product code outranks a brand, and a brand, but not one title term, outranks the semantic score.
SEMANTIC_WEIGHT = 85.0
BM25_WEIGHT, PHRASE_WEIGHT, ALL_TERMS_WEIGHT, MATCH_WEIGHT, CODE_WEIGHT = 0.35, 1.3, 3.0, 3.0, 60.0
NEGATED_SEMANTIC_WEIGHT, NEGATED_TERM_WEIGHT = 1.0, 5.0
MAX_FORCED_CANDIDATES = 2048


@dataclass(frozen=True, eq=False)
class TextEvidence(Evidence):
    """With no `embedding`, only keywords are scored. If `negated`, matches are penalized."""

    text: str
    embedding: Array | None = None
    negated: bool = False
    synonyms: Synonyms = field(default_factory=dict)

    name = "words"
    requires_image = False

    @classmethod
    def build_scorer(cls, turns: Sequence[Self], catalog: Catalog) -> Scorer:
        return lambda batch: np.sum([turn._score_candidates(catalog, batch) for turn in turns], 0)

    def _score_candidates(self, catalog: Catalog, candidates: Candidates) -> Array:
        semantic_scores = np.zeros(len(candidates), np.float32)
        if self.embedding is not None and len(catalog.reference_sample):
            dots = candidates.project_embeddings(self.embedding[None], centered=True)[0]
            semantic_scores = SEMANTIC_WEIGHT * dots
        scores = self._get_result(catalog).get_scores(candidates, catalog)
        if self.negated:
            # Softplus saturates below the catalog mean: "no laces" does not favor the extreme.
            return np.asarray(scores - NEGATED_SEMANTIC_WEIGHT * np.logaddexp(0, semantic_scores))
        # For a row with no image, the keyword score also replaces the semantic score.
        return np.where(candidates.has_image, semantic_scores + scores, 2 * scores - 1)

    def get_forced_candidates(self, catalog: Catalog) -> Array:
        result = self._get_result(catalog)
        return result.rows[
            top_k_indices(result.scores, 0 if self.negated else MAX_FORCED_CANDIDATES)
        ]

    def get_exact_match_ids(self, catalog: Catalog) -> Sequence[str]:
        return self._get_result(catalog).product_ids

    def get_match_mask(self, catalog: Catalog) -> Array:
        packed_mask = self._get_result(catalog).packed_match_mask
        return np.unpackbits(packed_mask, count=catalog.row_count).view(bool)

    def _get_result(self, catalog: Catalog) -> "_QueryResult":
        synonyms = tuple((term, tuple(values)) for term, values in self.synonyms.items())
        key = (self.text, self.negated, self.embedding is None, synonyms)
        return catalog.text_match_cache.get_or_compute(key, lambda: _QueryResult(self, catalog))


class _QueryResult:
    """A query's match set, and its nonzero keyword `scores` in nats at the sorted `rows`."""

    def __init__(self, evidence: TextEvidence, catalog: Catalog) -> None:
        query = KeywordQuery(evidence.text, evidence.synonyms, catalog)
        self.product_ids = [] if evidence.negated else query.find_product_ids()
        if evidence.negated:
            is_match = ~find_excluded(query, catalog)
            scores = -NEGATED_TERM_WEIGHT * ~is_match
        else:
            code_rows = [row for row in map(catalog.get_row, self.product_ids) if row is not None]
            is_match = find_matches(query, evidence.embedding, catalog)
            is_match[code_rows] = True
            scores = _score_keywords(query) + MATCH_WEIGHT * is_match
            scores[code_rows] += CODE_WEIGHT
        self.packed_match_mask = np.packbits(is_match)
        self.rows = np.flatnonzero(scores).astype(np.int32)
        self.scores = scores[self.rows].astype(np.float32)

    def get_scores(self, candidates: Candidates, catalog: Catalog) -> Array:
        if candidates.are_centroids:  # The log of the mean likelihood over the cluster.
            likelihoods = np.ones(catalog.row_count)
            likelihoods[self.rows] = np.exp(self.scores.clip(max=600), dtype=np.float64)
            starts = catalog.base.cluster_starts
            means = np.add.reduceat(likelihoods[: starts[-1]], starts[:-1]) / np.diff(starts)
            return np.log(means[candidates.rows]).astype(np.float32)
        scores = np.zeros(catalog.row_count, np.float32)
        scores[self.rows] = self.scores
        return np.asarray(scores[candidates.primary_image_rows])


def _score_keywords(query: KeywordQuery) -> Array:
    """A color counts little, so that the query "red" does not favor the brand "Red Wing"."""
    scores = BM25_WEIGHT * query.compute_scores(COLOR_TERMS)
    for rows in query.iter_phrase_rows():
        scores[rows] += PHRASE_WEIGHT * query.compute_idf(len(rows)) + 2
    terms = [term for term in query.terms if term.is_required]
    if not COLOR_TERMS.issuperset(term.text for term in terms):
        scores += ALL_TERMS_WEIGHT * np.logical_and.reduce([term.in_title for term in terms])
    return np.asarray(scores)
