"""Active learning: select the next item for one annotator."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.utils import timezone

from shopsearch.annotation import model_keys
from shopsearch.annotation.aggregation import LabelAggregator, ProductPair, sort_pair
from shopsearch.annotation.embeddings import get_indexed_embeddings, get_pca_basis, load_codebook
from shopsearch.annotation.loaders import build_concept
from shopsearch.core.arrays import Array, softmax
from shopsearch.core.attributes import routing
from shopsearch.core.attributes.active_learning import VALIDATION_INTERVAL, compute_pair_utilities
from shopsearch.core.attributes.sparse import SparseClassifier, find_nearest_to_hyperplane
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.serialization import from_stored_dict
from shopsearch.index import ProductIndex
from shopsearch.models import Annotator, TopicModel

ANNOTATOR_IDLE_TIMEOUT = timedelta(seconds=60)
_PRODUCT_SAMPLE_SIZE, _PAIR_SAMPLE_SIZE = 400, 800
_MAX_RECENT_PAIRS = 500


@dataclass(frozen=True)
class SampledItem:
    pair: ProductPair
    is_random: bool = False


class QuerySampler:
    def __init__(
        self, index: ProductIndex, catalog: Catalog, model: TopicModel, annotator: Annotator
    ) -> None:
        self.index, self.catalog, self.model, self.annotator = index, catalog, model, annotator
        self._arrays = model.get_arrays()
        self.aggregator = aggregator = LabelAggregator(model.topic)
        assignments = model.topic.assignments.filter(
            seen_at__gt=timezone.now() - ANNOTATOR_IDLE_TIMEOUT, annotator__trusted=True
        ).exclude(annotator=annotator)
        self._reserved_pairs = {sort_pair(other.first, other.second) for other in assignments}
        # `annotator` is listed first, so that it wins a tie in `routing.select_annotator`.
        active_ids = [annotator.pk, *(other.annotator_id for other in assignments)]
        self._active_indices = {pk: aggregator.register_annotator(pk) for pk in active_ids}
        product_ids = aggregator.product_ids if len(aggregator.annotator_indices) > 1 else set()
        self._prior_logits = aggregator.compute_prior_logits(
            get_pca_basis(catalog),
            self._arrays[model_keys.INITIAL_DIRECTION],
            get_indexed_embeddings(catalog, product_ids),
        )
        self.estimate = aggregator.aggregate_labels(self._prior_logits)
        self.has_better_annotator = routing.has_better_annotator(
            self.estimate, self._active_indices[annotator.pk], list(self._active_indices.values())
        )

    def iter_items(self) -> Iterator[SampledItem]:
        """Yield items to relabel, then new items. The caller must skip hidden products."""
        yield from self._select_relabel_items(routing.CONFIDENCE_LEVELS[0])
        if not self.has_better_annotator:
            is_concept = self.model.topic.is_concept
            yield from self._select_products() if is_concept else self._select_pairs()
            for confidence in routing.CONFIDENCE_LEVELS[1:]:
                yield from self._select_relabel_items(confidence)

    def _is_assignable(self, pair: ProductPair) -> bool:
        has_response = (self.annotator.pk, pair) in self.aggregator.responses
        return not has_response and pair not in self._reserved_pairs

    def _select_relabel_items(self, confidence: float) -> Iterator[SampledItem]:
        """Yield uncertain items, or the most certain ones if the annotator is uncalibrated."""
        aggregator, estimate = self.aggregator, self.estimate
        annotator_index = self._active_indices[self.annotator.pk]
        pairs, posterior = list(aggregator.item_indices), estimate.posterior
        is_uncalibrated = routing.is_uncalibrated(estimate, annotator_index)
        item_indices = np.flatnonzero(routing.is_uncertain(posterior, confidence) | is_uncalibrated)
        if is_uncalibrated:
            # The expected class alternates, so that a constant answer cannot look reliable.
            label = -1 if estimate.overlap_counts[annotator_index] % 2 else 0
            certainty = softmax(estimate.log_likelihoods + self._prior_logits)[item_indices, label]
            item_indices = item_indices[np.argsort(-certainty, kind="stable")]
        for item_index in item_indices:
            pair = pairs[item_index]
            if not self._is_assignable(pair):
                continue
            if is_uncalibrated:
                yield SampledItem(pair)
            elif pair in aggregator.assigned_pairs:  # Imported pairs are not relabeled.
                eligible_indices = [
                    active_index
                    for pk, active_index in self._active_indices.items()
                    if (pk, pair) not in aggregator.responses
                ]
                if annotator_index == routing.select_annotator(
                    estimate, posterior[item_index], eligible_indices, confidence
                ):
                    yield SampledItem(pair)

    def _select_pairs(self) -> Iterator[SampledItem]:
        catalog, labeled_pairs = self.catalog, self.aggregator.item_indices
        # The seed includes the response count: each request is reproducible but samples new pairs.
        seed = [len(self.aggregator.responses), *self.model.topic.key.encode()]
        rng, rows = np.random.default_rng(seed), catalog.get_primary_image_rows()
        rows = rng.choice(rows, min(len(rows), _PRODUCT_SAMPLE_SIZE), replace=False)
        embeddings = catalog.get_candidates(rows).embeddings
        if (gate := self._arrays[model_keys.GATE]).size:
            is_applicable = embeddings @ gate + self._arrays[model_keys.GATE_OFFSET] > 0
            rows, embeddings = rows[is_applicable], embeddings[is_applicable]
        if len(rows) < 2:
            return
        first, second = rng.integers(len(rows), size=(2, _PAIR_SAMPLE_SIZE))
        is_random = len(labeled_pairs) % VALIDATION_INTERVAL == 0
        order = np.arange(_PAIR_SAMPLE_SIZE)
        if not is_random:
            recent_pairs = list(labeled_pairs)[-_MAX_RECENT_PAIRS:]
            by_id = get_indexed_embeddings(catalog, {id_ for pair in recent_pairs for id_ in pair})
            differences = [by_id[a] - by_id[b] for a, b in recent_pairs if {a, b} <= by_id.keys()]
            utilities = compute_pair_utilities(
                get_pca_basis(catalog),
                self._arrays[model_keys.DIRECTION],
                np.reshape(differences, (-1, embeddings.shape[1])),
                embeddings[first] - embeddings[second],
            )
            order = np.argsort(-utilities)
        for first_row, second_row in zip(rows[first[order]], rows[second[order]], strict=True):
            pair = sort_pair(catalog.get_product_id(first_row), catalog.get_product_id(second_row))
            if first_row != second_row and pair not in labeled_pairs and self._is_assignable(pair):
                yield SampledItem(pair, is_random)

    def _select_products(self) -> Iterator[SampledItem]:
        catalog, aggregator = self.catalog, self.aggregator
        codebook, _appearance_count = load_codebook(self.index, catalog)
        if codebook is None or codebook.version != self.model.codebook_version:
            return  # The model must be refitted for the current codebook first.
        hyperplane = build_concept(self.model).hyperplane
        classifier = from_stored_dict(SparseClassifier, self._arrays)
        scores = np.concatenate(
            [classifier.scan(codebook.get_packed_codes(s), s.row_count) for s in catalog.segments]
        )
        is_eligible = np.zeros(catalog.row_count, bool)
        is_eligible[catalog.get_primary_image_rows()] = True
        shown_pairs = (pair for pk, pair in aggregator.responses if pk == self.annotator.pk)
        for product_id, _ in {*shown_pairs, *aggregator.item_indices, *self._reserved_pairs}:
            if (row := catalog.get_row(product_id)) is not None:
                is_eligible[row] = False

        def compute_exact_scores(rows: Array) -> Array:
            return hyperplane.compute_scores(catalog.get_candidates(rows).embeddings)

        while len(rows := find_nearest_to_hyperplane(scores, is_eligible, compute_exact_scores)):
            is_eligible[rows] = False
            yield from (SampledItem((catalog.get_product_id(row), "")) for row in rows)
