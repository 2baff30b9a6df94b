"""Look up a query's terms and product codes in the inverted indexes, and score them with BM25F.

BM25F (Robertson, Zaragoza and Taylor, 2004) sums a term's weighted, length-normalized frequency
over the fields before saturating it. Here a term counts once per field.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shopsearch.core.analyzer import analyze, is_code_like, join_terms
from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.text import expansion
from shopsearch.core.text.lexicon import PRIMARY_LANGUAGES, is_dictionary_word
from shopsearch.core.tokenizer import normalize_product_code, tokenize

Synonyms = Mapping[str, Sequence[str]]

# Chosen on the `tune` queries of the Home Depot data, except TEXT_WEIGHT: it has no descriptions.
K1, B = 1.2, 0.1
TEXT_WEIGHT, TITLE_WEIGHT, NAME_WEIGHT = 0.25, 0.55, 1.0  # cumulative: a name is in all three
PAIR_WEIGHT, OPTIONAL_WEIGHT, JOINED_WEIGHT = 0.2, 0.3, 0.95
MAX_TERMS, MAX_PHRASE_TOKENS, MAX_CODE_TERMS = 24, 4, 512
BARCODE_LENGTHS = (8, 12, 13, 14)

STOP_WORDS = frozenset(
    analyze(
        "a an and the in of for with on to or at by from that is some something i me my x "
        "und mit für der die das ein eine aus von im le la les l d de du des et pour avec en "
        "el los las y con para il di per e da een het met voor van"
    )
)


@dataclass
class QueryTerm:
    """The arrays are (catalog.row_count,), and set on primary image rows."""

    text: str
    is_required: bool
    frequencies: Array  # field-weighted; 0 where the term does not occur
    in_title: Array  # in a title or a facet value
    in_pair: Array  # next to its neighbor in the query, as "red" is in "Red Wing"

    def merge(self, frequencies: Array, in_title: Array) -> None:
        self.frequencies = np.maximum(self.frequencies, frequencies)
        self.in_title = self.in_title | in_title


class KeywordQuery:
    def __init__(self, text: str, synonyms: Synonyms, catalog: Catalog) -> None:
        self._catalog, self._text = catalog, text
        texts = analyze(text)[:MAX_TERMS]
        is_all_stop_words = STOP_WORDS.issuperset(texts)
        self.terms = [
            QueryTerm(
                term,
                is_all_stop_words or term not in STOP_WORDS,
                *self._look_up(term),
                self._to_mask([]),
            )
            for term in texts
        ]
        self._pair_rows = [self._merge_pair(*pair) for pair in pairwise(self.terms)]
        self._merge_code_parts()
        for term in self.terms:
            for synonym in synonyms.get(term.text, ()):
                term.merge(*self._look_up_all(analyze(synonym)))
            if term.is_required and not term.frequencies.any():
                self._merge_fallbacks(term)

    def compute_scores(self, skipped_terms: frozenset[str]) -> Array:
        """Return (row_count,) BM25F scores, plus a bonus for each pair of adjacent terms."""
        scores = np.zeros(self._catalog.row_count, np.float32)
        length_norms = 1 - B + B * _get_relative_lengths(self._catalog)
        for term in {term.text: term for term in self.terms}.values():
            rows = np.flatnonzero(term.frequencies)
            frequencies = term.frequencies[rows] / length_norms[rows]
            is_full = term.is_required and term.text not in skipped_terms
            weight = self.compute_idf(len(rows)) * (1 if is_full else OPTIONAL_WEIGHT)
            scores[rows] += weight * frequencies * (K1 + 1) / (frequencies + K1)
        for rows in self._pair_rows:
            scores[rows] += PAIR_WEIGHT * self.compute_idf(len(rows))
        return scores

    def compute_idf(self, row_count: int) -> float:
        return math.log1p((self._catalog.row_count - row_count + 0.5) / (row_count + 0.5))

    def iter_phrase_rows(self) -> Iterator[Array]:
        """Yield the postings of whole titles and facet values in the query, by longest match."""
        tokens, start = tokenize(self._text)[:MAX_TERMS], 0
        while start < len(tokens):
            stops = range(min(start + MAX_PHRASE_TOKENS, len(tokens)), start, -1)
            for stop in [len(tokens), *stops] if start == 0 else stops:
                phrase = " ".join(tokens[start:stop])
                is_term = len(phrase) > 2 and not phrase.isdigit() and phrase not in STOP_WORDS
                forms = {phrase, f"{phrase}s", phrase.removesuffix("s")}
                postings = [self._catalog.get_postings(SearchField.PHRASE, f) for f in forms]
                if (is_term or stop - start == len(tokens)) and any(map(len, postings)):
                    yield np.flatnonzero(self._to_mask(postings))
                    break
            start = stop

    def find_product_ids(self) -> list[str]:
        """Return the products whose ID, SKU or barcode is the query, or one of its longer words."""
        words = map(normalize_product_code, self._text.split()[:MAX_TERMS])
        codes = {word for word in words if len(word) > 4 and is_code_like(word)}
        codes = (codes | {normalize_product_code(self._text)}) - {""}
        for barcode in [code for code in codes if code.isdigit() and len(code) >= 8]:
            codes |= {barcode.lstrip("0").zfill(length) for length in (1, *BARCODE_LENGTHS)}
        return [
            segment.product_ids[document]
            for code in sorted(codes)
            for segment in self._catalog.segments
            for document in segment.product_codes.find_all(code)[:64]
        ]

    def _to_mask(self, postings: Sequence[Array]) -> Array:
        mask = np.zeros(self._catalog.row_count, bool)
        for rows in postings:
            mask[rows] = True
        return mask

    def _read_fields(self, weights: Mapping[str, float]) -> tuple[Array, Array]:
        """Return the frequencies and the title mask of the best of the indexed terms `weights`."""
        frequencies = np.zeros(self._catalog.row_count, np.float32)
        in_title = self._to_mask([])
        for term, weight in weights.items():
            text_rows, title_rows, name_rows = (
                self._catalog.get_postings(field, term)
                for field in (SearchField.ALL, SearchField.LABEL, SearchField.NAME)
            )
            frequencies[text_rows] = frequencies[text_rows].clip(min=weight * TEXT_WEIGHT)
            for rows, field_weight in ((title_rows, TITLE_WEIGHT), (name_rows, NAME_WEIGHT)):
                frequencies[rows] = frequencies[rows].clip(min=weight * field_weight)
                in_title[rows] = True
        return frequencies, in_title

    def _look_up(self, term: str) -> tuple[Array, Array]:
        frequencies, in_title = self._read_fields(expansion.expand_term(term, self._catalog))
        if len(term) > 3 and term.isalpha():  # "tshirt" matches "T-Shirt".
            rows = self._catalog.get_postings(SearchField.PAIR, join_terms(term, ""))
            rows = rows[frequencies[rows] == 0]
            frequencies[rows], in_title[rows] = JOINED_WEIGHT, True
        return frequencies, in_title

    def _look_up_all(self, terms: Sequence[str]) -> tuple[Array, Array]:
        frequencies, in_title = zip(*map(self._look_up, terms or [" "]), strict=True)
        return np.minimum.reduce(frequencies), np.logical_and.reduce(in_title)

    def _merge_pair(self, first: QueryTerm, second: QueryTerm) -> Array:
        """Let "raincoat" match both terms of "rain coat". Return the rows that have the pair."""
        rows = self._catalog.get_postings(SearchField.PAIR, join_terms(first.text, second.text))
        in_pair, compound = self._to_mask([rows]), first.text + second.text
        if compound.isalpha() and first.text not in STOP_WORDS and len(compound) > 3:
            forms = dict.fromkeys(
                [compound, f"{compound}s", compound.removesuffix("s")], JOINED_WEIGHT
            )
            frequencies, in_title = self._read_fields(
                forms if second.text not in STOP_WORDS else {}
            )
            first.merge(frequencies, in_title)
            second.merge(frequencies, in_title)
            in_pair |= in_title
        first.in_pair |= in_pair
        second.in_pair |= in_pair
        return np.flatnonzero(in_pair)

    def _merge_code_parts(self) -> None:
        """Let the start of a product code, or of one of its parts, match all terms of a word."""
        for word in self._text.split()[:MAX_TERMS]:
            code = normalize_product_code(word)
            # A measurement such as "18v" or "1.5l" is not the start of a code.
            if not is_code_like(code) or (code[0].isdigit() and len(code) < 5):
                continue
            parts = expansion.find_prefix_terms(
                code, SearchField.CODE, self._catalog, MAX_CODE_TERMS
            )
            mask = self._to_mask([self._catalog.get_postings(SearchField.CODE, p) for p in parts])
            word_terms = analyze(word)
            for term in self.terms:
                if term.text in word_terms:
                    term.merge(mask * np.float32(JOINED_WEIGHT), mask)

    def _merge_fallbacks(self, term: QueryTerm) -> None:
        """Read a term that no product has as a compound, or as the start of a word."""
        if parts := expansion.split_compound(term.text, self._catalog):
            term.merge(*self._look_up_all(parts))
        is_word_start = term.text == (tokenize(self._text) or [""])[-1]
        if is_word_start or not is_dictionary_word(term.text, PRIMARY_LANGUAGES):
            term.merge(*self._read_fields(expansion.expand_prefix(term.text, self._catalog)))


def _get_relative_lengths(catalog: Catalog) -> Array:
    """Return (row_count,): the number of terms in each row's name, relative to the mean."""

    def compute_lengths() -> Array:
        lengths = np.concatenate(
            [
                np.bincount(s.inverted_indexes[SearchField.NAME].postings, minlength=s.row_count)
                for s in catalog.segments
            ]
        )
        return (lengths * np.count_nonzero(lengths) / max(lengths.sum(), 1)).astype(np.float32)

    return catalog.cache.get_or_compute("name lengths", compute_lengths)
