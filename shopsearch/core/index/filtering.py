"""Apply a scope and a filter to one segment, and count the matching groups per facet value."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.attribute import CONCEPT_FACET, ConceptFacet
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.index.snapshot.metadata import HIDDEN, IN_STOCK
from shopsearch.core.kernels import filter_groups
from shopsearch.core.vision.color_names import BASIC_COLORS, ColorClassifier

MAX_FILTERED_FACETS = 62
COLOR_FACET = "color"
_COLOR_CHUNK_SIZE = 2**13


@dataclass(frozen=True)
class Filter:
    """One in-stock variant must be in the price range and have any listed value of each facet."""

    facets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    min_price: float | None = None
    max_price: float | None = None

    @cached_property
    def active_facets(self) -> dict[str, frozenset[str]]:
        return {name: frozenset(values) for name, values in self.facets.items() if values}

    @property
    def cache_key(self) -> Hashable:
        return frozenset(self.active_facets.items()), self.min_price, self.max_price

    def __bool__(self) -> bool:
        return bool(self.active_facets) or self.min_price is not None or self.max_price is not None


class SegmentFacets:
    """A segment's facet values in CSR layout, extended with concepts and image-derived colors."""

    def __init__(
        self,
        segment: Segment,
        member_masks: Mapping[str, Array],
        color_classifier: ColorClassifier | None,
    ) -> None:
        self.pairs = list(segment.facet_pairs)
        self.starts, self.value_ids = segment.facet_starts, segment.facet_value_ids
        for name, row_mask in member_masks.items():
            self._add_values(segment, CONCEPT_FACET, [name], row_mask.astype(np.int8) - 1)
        self.color_probabilities: Array | None = None  # (rows, colors), scaled to 0..255
        if color_classifier:
            self.color_probabilities = segment.get_derived_array(
                f"colors {color_classifier.version.hex()}",
                lambda: _predict_colors(segment, color_classifier),
            )
            labels = self.color_probabilities.argmax(axis=1)
            self._add_values(segment, COLOR_FACET, list(BASIC_COLORS), labels)

    def _add_values(self, segment: Segment, name: str, values: list[str], labels: Array) -> None:
        """Give each row that has an image the value `values[labels[row]]`, or none for -1."""
        is_member = ((labels >= 0) & segment.has_image)[segment.document_rows]
        new_ids = labels[segment.document_rows[is_member]].astype(np.int64) + len(self.pairs)
        self.pairs += [(name, value) for value in values]
        self.value_ids = np.insert(self.value_ids, self.starts[:-1][is_member], new_ids)
        self.starts = self.starts + np.concatenate([[0], is_member.cumsum()])
        self.starts.flags.writeable = self.value_ids.flags.writeable = False

    @classmethod
    def get_or_build(
        cls,
        segment: Segment,
        concepts: Sequence[ConceptFacet],
        color_classifier: ColorClassifier | None,
    ) -> Self:
        if not segment.projection.embedding_mean.size:
            concepts, color_classifier = (), None
        masks = {concept.name: concept.get_member_mask(segment) for concept in concepts}
        version = [(name, np.packbits(mask).tobytes()) for name, mask in masks.items()]
        version += [("", color_classifier.version)] if color_classifier else []
        return segment.cache.get_or_compute_versioned(
            "facets", tuple(version), lambda: cls(segment, masks, color_classifier)
        )


def _predict_colors(segment: Segment, classifier: ColorClassifier) -> Array:
    probabilities = np.zeros((segment.row_count, len(BASIC_COLORS)), np.uint8)
    for start in range(0, segment.row_count, _COLOR_CHUNK_SIZE):
        rows = slice(start, start + _COLOR_CHUNK_SIZE)
        histograms = segment.row_table.color_histograms[rows] / np.float32(255)
        embeddings = segment.get_embeddings(rows) - segment.projection.embedding_mean
        probabilities[rows] = np.rint(
            255 * classifier.predict_probabilities(histograms, embeddings)
        )
    return probabilities


class SegmentFilterResult:
    """The full scan is cached on the segment; `exclude_documents` rescans only affected groups."""

    def __init__(self, segment: Segment, facets: SegmentFacets, scope: str, filter: Filter) -> None:
        self.segment, self.facets, self.filter = segment, facets, filter
        if scope in segment.scopes:
            scope_index = segment.scopes.index(scope)
            status, self.prices = segment.stock_status[scope_index], segment.prices[scope_index]
        else:
            status = np.full(len(segment.document_rows), HIDDEN)
            self.prices = np.full(len(status), np.nan)
        self.in_stock = status == IN_STOCK
        self._is_eligible = self.in_stock if filter else status != HIDDEN
        self._in_price_range = np.ones(len(status), bool)
        if filter.min_price is not None:
            self._in_price_range &= self.prices >= float(filter.min_price)
        if filter.max_price is not None:
            self._in_price_range &= self.prices <= float(filter.max_price)

        active = filter.active_facets
        bits = {name: 1 << min(i, MAX_FILTERED_FACETS) for i, name in enumerate(active)}
        self._required_bits = sum(set(bits.values()))
        self._value_bits = np.array([bits.get(name, 0) for name, _ in facets.pairs], np.int64)
        selected = {(name, v.strip().casefold()) for name in active for v in active[name]}
        self._is_selected = np.array(
            [n in active and (n, v.strip().casefold()) in selected for n, v in facets.pairs], bool
        )

        self._facet_mask = np.zeros(len(status), bool)
        self.group_counts = self._scan_groups(np.arange(len(segment.group_starts) - 1))
        self.document_mask = self._facet_mask & self._in_price_range
        self.row_mask = np.zeros(segment.row_count, bool)
        self._mark_rows(self.document_mask)
        self._price_range: tuple[float, float] | None = None

    @classmethod
    def get_or_build(
        cls, segment: Segment, facets: SegmentFacets, scope: str, filter: Filter
    ) -> Self:
        key = (facets, scope, filter.cache_key)
        return segment.filter_cache.get_or_compute(key, lambda: cls(segment, facets, scope, filter))

    def exclude_documents(self, documents: Array) -> Self:
        """Return a result without `documents`, leaving this one unchanged."""
        if not len(documents):
            return self
        groups = np.unique(self.segment.group_starts.searchsorted(documents, "right") - 1)
        result = copy(self)
        result._is_eligible, result._facet_mask = self._is_eligible.copy(), self._facet_mask.copy()
        result.document_mask, result.row_mask = self.document_mask.copy(), self.row_mask.copy()
        result._price_range = None
        previous_counts = result._scan_groups(groups)
        for mask in (result._is_eligible, result._facet_mask, result.document_mask):
            mask[documents] = False
        result.group_counts = self.group_counts - previous_counts + result._scan_groups(groups)
        siblings = self.segment.get_group_documents(groups)
        result.row_mask[self.segment.document_rows[documents]] = False
        result._mark_rows(siblings[result.document_mask[siblings]])
        return result

    def restrict_rows(self, row_mask: Array) -> Self:
        """Return a result of only the appearances whose primary image row is in `row_mask`."""
        result, is_included = copy(self), row_mask[self.segment.document_rows]
        result._is_eligible = self._is_eligible & is_included
        result._facet_mask, result._price_range = np.zeros_like(is_included), None
        result.group_counts = result._scan_groups(np.unique(self.segment.row_groups[row_mask]))
        result.document_mask = self.document_mask & is_included
        result.row_mask = self.row_mask & row_mask[self.segment.row_table.primary_image_rows]
        return result

    def _mark_rows(self, documents: Array) -> None:
        """Set `row_mask` for `documents`, and copy it from primary to secondary image rows."""
        self.row_mask[self.segment.document_rows[documents]] = True
        rows = self.segment.secondary_image_rows
        self.row_mask[rows] = self.row_mask[self.segment.row_table.primary_image_rows[rows]]

    def get_price_range(self) -> tuple[float, float]:
        """Return (min, max) over the facet matches, ignoring the price filter; NaN if no price."""
        if self._price_range is None:
            prices = self.prices[self._facet_mask]
            low, high = (op.reduce(prices, initial=np.nan) for op in (np.fmin, np.fmax))
            self._price_range = low, high
        return self._price_range

    def _scan_groups(self, groups: Array) -> Array:
        offsets = (self.segment.group_starts, self.facets.starts)
        values = (self.facets.value_ids, self._value_bits, self._is_selected, self._required_bits)
        masks = (self._is_eligible, self._in_price_range, self.in_stock, self._facet_mask)
        return filter_groups(groups.astype(np.int64), *offsets, *values, *masks)
