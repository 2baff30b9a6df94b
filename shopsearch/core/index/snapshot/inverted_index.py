"""An inverted index from terms (tokens or whole phrases) to primary image rows."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated

import numpy as np

from shopsearch.core.arrays import Array

MAX_TERM_BYTES = 40


class SearchField(Enum):
    """The text that an inverted index covers. Each value is a prefix of snapshot file names."""

    ALL = "keywords"  # the analyzed terms of all text
    TITLE = "headings"  # tokens of titles and facet values
    PHRASE = "phrases"  # whole titles and facet values
    LABEL = "labels"  # the analyzed terms of titles and facet values
    NAME = "names"  # the analyzed terms of titles, up to a qualifier such as "with" or "for"
    PAIR = "pairs"  # adjacent terms of titles and facet values, joined
    CODE = "code_parts"  # product codes and model numbers, from each separator on


def _encode_term(term: str) -> bytes:
    return term.encode()[:MAX_TERM_BYTES].decode(errors="ignore").encode()


@dataclass(frozen=True)
class InvertedIndex:
    terms: Annotated[Array, "words"]  # (terms,) sorted bytes
    counts: Annotated[Array, "counts"]  # (terms,) posting list lengths
    starts: Annotated[Array, "starts"]  # (terms,) offsets into `postings`
    postings: Annotated[Array, "postings"]  # primary image rows, sorted within each term

    def get_postings(self, term: str) -> Array:
        key = _encode_term(term)
        index = int(self.terms.searchsorted(np.array(key, self.terms.dtype)))
        if index == len(self.terms) or self.terms[index] != key:
            return self.postings[:0]
        return self.postings[self.starts[index] :][: self.counts[index]]

    def get_prefix_range(self, prefix: str) -> tuple[int, int]:
        """Return the start and stop index of the `terms` that begin with `prefix`."""
        key = prefix.encode()[: MAX_TERM_BYTES - 1]
        start, stop = self.terms.searchsorted(np.array([key, key + b"\xff"], self.terms.dtype))
        return start, stop


class InvertedIndexBuilder:
    def __init__(self) -> None:
        self._vocabulary: dict[str, int] = {}
        self._term_ids, self._rows, self._term_counts = array("i"), array("i"), array("i")

    def add_terms(self, row: int, terms: Iterable[str]) -> None:
        vocabulary, previous_length = self._vocabulary, len(self._term_ids)
        self._term_ids.extend([vocabulary.setdefault(term, len(vocabulary)) for term in terms])
        self._rows.append(row)
        self._term_counts.append(len(self._term_ids) - previous_length)

    def build(self, row_mapping: Array) -> InvertedIndex:
        """`row_mapping` maps each row passed to `add_terms` to its row in the snapshot."""
        keys = np.array([_encode_term(term) for term in self._vocabulary], f"S{MAX_TERM_BYTES}")
        terms, term_indices = np.unique(keys, return_inverse=True)
        pairs = term_indices[np.asarray(self._term_ids)] << 32
        pairs |= np.repeat(row_mapping[np.asarray(self._rows)], np.asarray(self._term_counts))
        pairs.sort()
        starts = pairs.searchsorted(np.arange(len(terms) + 1) << 32)
        return InvertedIndex(terms, np.diff(starts), starts[:-1], pairs.astype(np.int32))
