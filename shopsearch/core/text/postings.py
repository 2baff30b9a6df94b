"""Posting list lookups for spelling correction and completion."""

import numpy as np

from shopsearch.core.arrays import Array, top_k_indices
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.index.snapshot import SearchField, Segment

MAX_VOCABULARY_SIZE = 100_000


def get_visible_postings(
    filtered_set: FilteredSet, field: SearchField, term: str, limit: int
) -> Array:
    """Return up to `limit` rows of `filtered_set` that have `term`. A long list is subsampled."""
    postings = filtered_set.catalog.get_postings(field, term)
    sample = postings[:: len(postings) // (4 * limit) + 1]
    rows: Array = sample[filtered_set.row_mask[sample]]
    if not len(rows) and len(sample) < len(postings):
        rows = postings[filtered_set.row_mask[postings]]
    return rows[:: len(rows) // limit or 1][:limit]


def count_postings(catalog: Catalog, term: str) -> int:
    return sum(
        len(s.inverted_indexes[SearchField.ALL].get_postings(term)) for s in catalog.segments
    )


def get_vocabulary(segment: Segment) -> list[str]:
    """Return the most frequent terms of `segment` that contain no digit, most frequent first."""
    index = segment.inverted_indexes[SearchField.ALL]
    mask = np.ones(len(index.terms), bool)
    for column in index.terms.view(np.uint8).reshape(len(mask), index.terms.itemsize).T:
        mask &= (column < ord("0")) | (column > ord("9"))
    frequent = np.flatnonzero(mask)[top_k_indices(index.counts[mask], MAX_VOCABULARY_SIZE)]
    return list(map(bytes.decode, index.terms[frequent].tolist()))
