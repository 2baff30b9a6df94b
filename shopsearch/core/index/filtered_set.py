"""The products that match a scope and a filter, which are the only hard constraints on results."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.cache import LockedLruCache
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtering import Filter, SegmentFilterResult

SAMPLE_SIZE = 512
_NO_FILTER = Filter()


class FilteredSet:
    def __init__(self, catalog: Catalog, segment_results: Sequence[SegmentFilterResult]) -> None:
        self.catalog, self.segment_results = catalog, segment_results
        self.group_count = sum(int(result.group_counts[-1]) for result in segment_results)
        self.row_mask = np.concatenate([result.row_mask for result in segment_results])
        self.row_count = int(np.count_nonzero(self.row_mask))
        self.cache = LockedLruCache(8)

    @cached_property
    def facet_counts(self) -> dict[str, list[tuple[str, int]]]:
        """Per facet, (value, number of groups matching if it is selected), by descending count."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for result in self.segment_results:
            group_counts = result.group_counts[:-1].tolist()
            for (name, value), count in zip(result.facets.pairs, group_counts, strict=True):
                if count:
                    counts[name][value] += count
        return {
            name: sorted(values.items(), key=lambda pair: (-pair[1], pair[0]))
            for name, values in counts.items()
        }

    def get_common_facets(self, limit: int) -> dict[str, frozenset[str]]:
        """Return the values of the `limit` most populated facets that the filter does not use."""

        def select_facets() -> dict[str, frozenset[str]]:
            counts, filtered = self.facet_counts, self.segment_results[0].filter.active_facets
            names = sorted(counts.keys() - filtered.keys())
            names.sort(key=lambda name: -sum(count for _, count in counts[name]))
            return {name: frozenset(value for value, _ in counts[name]) for name in names[:limit]}

        return self.cache.get_or_compute(("common facets", limit), select_facets)

    @cached_property
    def price_range(self) -> tuple[float, float] | None:
        bounds = np.ravel([result.get_price_range() for result in self.segment_results])
        bounds = bounds[~np.isnan(bounds)]
        return (float(bounds.min()), float(bounds.max())) if len(bounds) else None

    @cached_property
    def cluster_sizes(self) -> Array:
        """The number of matching rows in each cluster of the base segment."""
        mask, starts = self.segment_results[0].row_mask, self.catalog.base.cluster_starts[:-1]
        return np.add.reduceat(mask.view(np.uint8), starts, dtype=np.int32)

    @cached_property
    def sampled_rows(self) -> Array:
        """A strided sample of the matching rows, and therefore stratified by cluster."""
        step = -(-self.row_count // SAMPLE_SIZE) or 1
        rows = np.flatnonzero(self.row_mask[::step]) * step
        return rows if len(rows) >= SAMPLE_SIZE // 4 else np.flatnonzero(self.row_mask)[::step]

    def restrict_rows(self, row_mask: Array) -> "FilteredSet":
        """Return the subset whose primary image rows are in `row_mask` (catalog.row_count,)."""
        masks = np.split(row_mask, [self.catalog.base.row_count])
        results = map(SegmentFilterResult.restrict_rows, self.segment_results, masks)
        return FilteredSet(self.catalog, list(results))

    def contains_product(self, product_id: str) -> bool:
        if (location := self.catalog.locate_product(product_id)) is None:
            return False
        return bool(self.segment_results[location[0]].document_mask[location[1]])

    def get_product_id(self, row: int) -> str:
        """Return the variant to display for `row`: prefer matching, then in stock, then cheap."""
        index, documents = self.catalog.get_appearance_documents(row)
        result = self.segment_results[index]
        if len(documents) > 1:
            keys = (result.prices[documents], ~result.in_stock[documents])
            documents = documents[np.lexsort((*keys, ~result.document_mask[documents]))]
        return result.segment.product_ids[documents[0]]

    @cached_property
    def row_prices(self) -> Array:
        """(catalog.row_count,): the price of `get_product_id(row)`, NaN where it has none."""
        columns = []
        for result in self.segment_results:
            segment, rows = result.segment, result.segment.document_rows
            has_stock = np.zeros(segment.row_count, bool)
            has_stock[rows[result.document_mask & result.in_stock]] = True
            is_displayable = result.document_mask & (result.in_stock | ~has_stock[rows])
            prices = np.full(segment.row_count, np.nan)
            np.fmin.at(prices, rows[is_displayable], result.prices[is_displayable])
            columns.append(prices[segment.row_table.primary_image_rows])
        return np.concatenate(columns)


def filter_products(
    catalog: Catalog,
    scope: str = "",
    filter: Filter = _NO_FILTER,
    hidden_ids: frozenset[str] = frozenset(),
) -> FilteredSet:
    """Return the products in `scope` that match `filter`, except `hidden_ids`. Cached."""

    def build_filtered_set() -> FilteredSet:
        locations = [location for location in map(catalog.locate_product, hidden_ids) if location]
        results = []
        for index, segment in enumerate(catalog.segments):
            excluded = np.array([document for i, document in locations if i == index], np.int64)
            excluded = excluded if index else np.concatenate([excluded, catalog.deleted_documents])
            facets = catalog.segment_facets[index]
            result = SegmentFilterResult.get_or_build(segment, facets, scope, filter)
            results.append(result.exclude_documents(excluded))
        return FilteredSet(catalog, results)

    key = (scope, filter.cache_key, hidden_ids)
    return catalog.filter_cache.get_or_compute(key, build_filtered_set)
