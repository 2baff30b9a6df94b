"""The posterior probability that each row is the user's target product."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from shopsearch.core.arrays import Array, concatenate_ranges, is_in_sorted, top_k_indices
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.ranking.likelihoods.base import Evidence

MAX_CANDIDATES = 16384
_MIN_LOG_RATIO = -600.0  # Relative to the best row; exp() of it does not underflow float64.


class Belief:
    """A posterior over a bounded set of candidates, exact if at most `max_candidates` rows match.

    Otherwise the evidence scores the IVF centroids and the best clusters are probed. A strided
    sample of the remaining rows is also scored, with `sample_weights` as importance weights.
    """

    def __init__(
        self,
        filtered_set: FilteredSet,
        evidence: Iterable[Evidence] = (),
        max_candidates: int = MAX_CANDIDATES,
        *,
        extra_match_rows: Iterable[int] = (),
    ) -> None:
        """`extra_match_rows` are primary image rows that match whatever the queries say."""
        self._extra_match_rows = list(extra_match_rows)
        self.filtered_set, self.catalog = filtered_set, filtered_set.catalog
        self.evidence = list(evidence)
        turns_by_type: dict[type[Evidence], list[Evidence]] = defaultdict(list)
        for turn in self.evidence:
            turns_by_type[type(turn)].append(turn)
        # Floating-point addition is not associative, so the summation order is fixed by name.
        self._scorers = {
            cls: cls.build_scorer(turns_by_type[cls], self.catalog)
            for cls in sorted(turns_by_type, key=lambda cls: cls.name)
            if len(self.catalog.reference_sample) or not cls.requires_image
        }
        self.has_no_feedback = not any(turn.is_user_feedback for turn in self.evidence)
        self.cluster_scores: Array | None = None
        self.candidates, self.sample_weights = self._select_candidates(max_candidates)
        scores = self._score_candidates(self.candidates) + self.candidates.log_priors
        is_match = self.sample_weights > 0
        scores = (scores - scores.max(where=is_match, initial=-1e30)).clip(_MIN_LOG_RATIO, 0)
        self.relative_probabilities: Array = np.exp(scores, dtype=np.float64) * is_match
        self.probabilities = self.relative_probabilities * self.sample_weights
        self.probabilities /= self.probabilities.sum() or 1

    def _select_candidates(self, max_candidates: int) -> tuple[Candidates, Array]:
        catalog, filtered_set = self.catalog, self.filtered_set
        row_mask, row_count = filtered_set.row_mask, filtered_set.row_count
        if catalog.row_count <= max_candidates:
            return catalog.all_candidates, row_mask.astype(np.float64)
        if row_count <= max_candidates:
            return catalog.get_candidates(np.flatnonzero(row_mask)), np.ones(row_count)
        sizes, starts = filtered_set.cluster_sizes, catalog.base.cluster_starts
        self.cluster_scores = np.where(
            sizes > 0, self._score_candidates(catalog.centroids), -np.inf
        )
        order = np.argsort(-self.cluster_scores)
        probe_count = sizes[order].cumsum().searchsorted(max_candidates) + 1
        probed_clusters = order[: 0 if self.has_no_feedback else probe_count]
        probed_rows = concatenate_ranges(starts[probed_clusters], starts[probed_clusters + 1])
        delta_rows = np.arange(catalog.base.row_count, catalog.row_count)
        forced = (np.asarray(e.get_forced_candidates(catalog), np.int64) for e in self.evidence)
        rows = np.concatenate([probed_rows, delta_rows, *forced])
        rows = np.sort(rows[row_mask[rows]])
        rows = rows[np.diff(rows, prepend=-1) > 0]
        sampled_rows = filtered_set.sampled_rows[~is_in_sorted(filtered_set.sampled_rows, rows)]
        sample_weights = np.ones(len(rows) + len(sampled_rows))
        sample_weights[len(rows) :] = (row_count - len(rows)) / max(len(sampled_rows), 1)
        return catalog.get_candidates(np.concatenate([rows, sampled_rows])), sample_weights

    def _score_candidates(self, candidates: Candidates) -> Array:
        total = np.zeros(len(candidates), np.float32)
        for evidence_type in self._scorers:
            total += self._score_type(evidence_type, candidates)
        return total

    def _score_type(self, evidence_type: type[Evidence], candidates: Candidates) -> Array:
        scores = self._scorers[evidence_type](candidates)
        if evidence_type.requires_image and not candidates.has_image.all():
            median = np.median(self._scorers[evidence_type](self.catalog.baseline_sample))
            return np.where(candidates.has_image, scores, median)
        return scores

    @cached_property
    def entropy(self) -> float:
        """The entropy over rows, in nats."""
        row_probabilities = self.probabilities / np.maximum(self.sample_weights, 1)
        return float(-self.probabilities @ np.log(row_probabilities + 1e-300))

    @property
    def progress(self) -> float:
        """The entropy reduction: 0 if uniform over the catalog, 1 at about 12 likely products."""
        initial = math.log(max(self.catalog.row_count, 2))
        final = min(math.log(12), initial / 3)
        if self.has_no_feedback and self.filtered_set.group_count:
            return 0.0
        return min(max((initial - self.entropy) / (initial - final), 0.0), 1.0)

    @cached_property
    def has_no_match(self) -> bool:
        return self.filtered_set.group_count > 0 and (
            not self.match_set.group_count
            or any(
                e.has_no_match(self.filtered_set, self.compute_max_cosine) for e in self.evidence
            )
        )

    @cached_property
    def match_set(self) -> FilteredSet:
        """The products of `filtered_set` that match all text queries. The others are related."""
        return self.select_matches(self.filtered_set)

    def select_matches(self, filtered_set: FilteredSet) -> FilteredSet:
        masks = [turn.get_match_mask(self.catalog) for turn in self.evidence]
        if not (active_masks := [mask for mask in masks if mask is not None]):
            return filtered_set
        row_mask = np.logical_and.reduce(active_masks)
        row_mask[self._extra_match_rows] = True
        return filtered_set.restrict_rows(row_mask)

    @cached_property
    def lists_matches_first(self) -> bool:
        """False once other feedback follows the last query, since it may lift a related product."""
        feedback = [turn for turn in self.evidence if turn.is_user_feedback]
        return bool(feedback) and feedback[-1].get_match_mask(self.catalog) is not None

    @cached_property
    def exact_matches(self) -> dict[int | None, str]:
        """The IDs of the variants that the user requested by product code, keyed by row."""
        ids = [id for turn in self.evidence for id in turn.get_exact_match_ids(self.catalog)]
        matching_ids = filter(self.filtered_set.contains_product, reversed(ids))
        return {self.catalog.get_row(product_id): product_id for product_id in matching_ids}

    def compute_max_cosine(self, embedding: Array) -> float:
        """Return the highest cosine of `embedding` with the primary image of a top candidate.

        Secondary images are often close-ups, which have a moderate cosine with any query.
        """
        probabilities = self.relative_probabilities * self.candidates.has_image
        top = top_k_indices(probabilities, 512)
        rows = self.candidates.primary_image_rows[top[probabilities[top] > 0]]
        cosines = self.catalog.get_candidates(rows).project_embeddings(embedding[None])
        return float(cosines.max(initial=-1))

    def get_top_indices(self, count: int) -> Array:
        """Return up to `count` indices into `candidates`, by descending probability."""
        indices = top_k_indices(self.relative_probabilities, count)
        return np.asarray(indices[self.relative_probabilities[indices] > 0])

    def explain_product(self, product_id: str) -> dict[str, float]:
        """Return, per `Evidence.name`, the product's log-likelihood minus the catalog median."""
        if (row := self.catalog.get_row(product_id)) is None:
            return {}
        image_rows = self.candidates.rows[self.candidates.primary_image_rows == row]
        product = self.catalog.get_candidates(np.append(image_rows, row))
        baseline = self.catalog.baseline_sample or self.candidates
        medians = {cls: np.median(self._score_type(cls, baseline)) for cls in self._scorers}
        return {
            cls.name: float(self._score_type(cls, product).max() - medians[cls]) for cls in medians
        }
