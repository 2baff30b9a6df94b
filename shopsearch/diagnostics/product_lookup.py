"""Find products by title prefix or product code, in a catalog of any size."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain, islice

import numpy as np
from django.core.exceptions import FieldError
from django.db.models import Q

from shopsearch.core.arrays import Array, concatenate_ranges
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.index.snapshot.inverted_index import InvertedIndex
from shopsearch.core.tokenizer import normalize_product_code, tokenize
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex
from shopsearch.serving.catalog_cache import get_catalog

_MAX_TOKENS = 8
_MAX_ROWS = 1000


def find_product_ids(index: ProductIndex, term: str, limit: int) -> list[str]:
    """Return candidate IDs: `term` itself, code matches, title matches, then unindexed matches."""
    try:
        catalog = get_catalog(index)
    except IndexNotReadyError:
        return [term, *islice(_search_database(index, term), limit)]
    unindexed_ids = (id_ for id_ in _search_database(index, term) if catalog.get_row(id_) is None)
    return [term, *islice(chain(_search_catalog(catalog, term), unindexed_ids), limit)]


def _search_catalog(catalog: Catalog, term: str) -> Iterator[str]:
    prefixes = tokenize(term)[:_MAX_TOKENS]
    for segment in catalog.segments:
        documents = segment.product_codes.find_all(normalize_product_code(term))
        yield from (segment.product_ids[document] for document in documents)
    for segment_index, segment in enumerate(catalog.segments):
        title_index = segment.inverted_indexes[SearchField.TITLE]
        if postings := [_get_prefix_postings(title_index, prefix) for prefix in prefixes]:
            rows = reduce(np.intersect1d, postings)
        else:
            rows = np.unique(segment.document_rows[:_MAX_ROWS])
        for row in (rows + segment_index * catalog.base.row_count).tolist():
            product_id = catalog.get_product_id(row)
            if catalog.get_row(product_id) == row:  # Not replaced by the delta segment.
                yield product_id


def _get_prefix_postings(inverted_index: InvertedIndex, prefix: str) -> Array:
    terms = slice(*inverted_index.get_prefix_range(prefix))
    starts, counts = inverted_index.starts[terms], inverted_index.counts[terms]
    return np.unique(inverted_index.postings[concatenate_ranges(starts, starts + counts)])


def _search_database(index: ProductIndex, term: str) -> Iterator[str]:
    """Match the title and code fields that are columns, including unpublished products."""
    conditions = [Q(**{f"{path}__iexact": term}) for path in index.code_fields if term]
    if index.title_field:
        words = term.split()[:_MAX_TOKENS]
        conditions.append(Q(*(Q(**{f"{index.title_field}__icontains": word}) for word in words)))
    for condition in conditions:
        with suppress(FieldError):
            rows = index.model._base_manager.filter(condition).order_by()
            yield from map(str, rows.values_list(index.id_field, flat=True)[:_MAX_ROWS])
