"""Aggregate one topic's judgements into labels, weighted by each annotator's reliability."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.dawid_skene import (
    DawidSkeneResult,
    Votes,
    fit_dawid_skene,
    fit_pairwise_dawid_skene,
)
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.models import Topic

ProductPair = tuple[str, str]  # For a concept, the second ID is empty.
# The zero-shot score can be wrong, so its prior is only strong enough to break a tie.
_PRIOR_LOGIT_SCALE = 0.7


def sort_pair(first: str, second: str) -> ProductPair:
    return (second, first) if second and second < first else (first, second)


class LabelAggregator:
    """Items and annotators are indexed in the order of their first answer."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self.item_indices: dict[ProductPair, int] = {}
        self.annotator_indices: dict[int, int] = {}
        self.responses: set[tuple[int, ProductPair]] = set()  # (annotator ID, item); includes skips
        self.random_pairs: set[ProductPair] = set()
        self.assigned_pairs: set[ProductPair] = set()
        self.answer_count = self.checksum = 0
        self._class_count = 2 if topic.is_concept else 3
        self._votes: list[tuple[int, int, int]] = []
        columns = ("pk", "annotator", "first", "second", "answer", "is_random", "is_assigned")
        rows = topic.judgements.order_by("pk").values_list(*columns, "annotator__trusted")
        for pk, annotator_id, first, second, answer, is_random, is_assigned, is_trusted in rows:
            pair = sort_pair(first, second)
            self.responses.add((annotator_id, pair))
            if answer is None or not is_trusted:
                continue
            answer = answer if pair[0] == first else -answer
            label = int(answer > 0) if topic.is_concept else answer + 1
            item_index = self.item_indices.setdefault(pair, len(self.item_indices))
            self._votes.append((item_index, self.register_annotator(annotator_id), label))
            self.answer_count += 1
            self.checksum += pk
            if is_random:
                self.random_pairs.add(pair)
            if is_assigned:
                self.assigned_pairs.add(pair)
        self._has_multiple_annotators = len(self.annotator_indices) > 1

    def register_annotator(self, annotator_id: int) -> int:
        """Return the index of `annotator_id`, assigning the next one if it has none."""
        return self.annotator_indices.setdefault(annotator_id, len(self.annotator_indices))

    @cached_property
    def product_ids(self) -> set[str]:
        return {product_id for pair in self.item_indices for product_id in pair if product_id}

    def compute_prior_logits(
        self, basis: PcaBasis, initial_direction: Array, embeddings: Mapping[str, Array]
    ) -> Array:
        """Return the (items, classes) log-odds that `initial_direction` implies."""
        direction = basis.standardize(initial_direction)
        scores = {id_: float(embedding @ direction) for id_, embedding in embeddings.items()}
        scores[""] = float(basis.mean @ direction)
        margins = [scores.get(a, np.nan) - scores.get(b, np.nan) for a, b in self.item_indices]
        class_logits = np.linspace(-1, 1, self._class_count) * _PRIOR_LOGIT_SCALE
        return np.outer(np.nan_to_num(margins), class_logits)

    def aggregate_labels(self, prior_logits: Array) -> DawidSkeneResult:
        items, annotators, answers = np.array(self._votes, np.int64).reshape(-1, 3).T
        shape = (len(self.item_indices), len(self.annotator_indices), self._class_count)
        votes = Votes(items, annotators, answers, shape)
        if not self._has_multiple_annotators:  # A single annotator's labels override the prior.
            return fit_dawid_skene(votes, max_iterations=0)
        fit = fit_dawid_skene if self.topic.is_concept else fit_pairwise_dawid_skene
        return fit(votes, prior_logits)
