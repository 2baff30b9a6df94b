"""What the words of a query denote in a catalog: product names, product types and variants."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, pairwise

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import COLOR_FACET_NAMES
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.text.colors import find_colors
from shopsearch.core.text.patterns import FILLER, OR, PART, build_pattern
from shopsearch.core.text.sizes import Facets, get_size_facets, is_same_size
from shopsearch.core.tokenizer import tokenize

MAX_NAME_CANDIDATES = 8  # Appearances whose names are loaded to check one clause.
MAX_CONTEXT_WORDS = 12
# Two words exclude each other if less than this share of the rarer one's products has both.
MAX_EXCLUSIVE_OVERLAP = 0.05

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_STOP_WORD = re.compile(rf"{FILLER}|{OR}|\d+", re.IGNORECASE)
_TYPE_PAIR = re.compile(rf"(?:^|>)\s*(\w+)\s+(?:&|{OR})\s+(\w+)$")
_TYPE_FACET = re.compile(rf"(?:product[\s_])?{build_pattern('type_facets')}", re.IGNORECASE)


@dataclass(frozen=True)
class ProductNames:
    title: str
    facets: Mapping[str, Sequence[str]]


def split_words(text: str) -> list[str]:
    """Return the words of `text` as written, without stop words and numbers."""
    return [word for word in _WORD.findall(text) if not _STOP_WORD.fullmatch(word)]


def get_word_forms(word: str) -> set[str]:
    """Return the folded `word` with its possible singulars and plurals."""
    word = _fold_word(word)
    if len(word) < 3:
        return {word}
    stems = {word.removesuffix(ending) for ending in ("s", "es", "n", "en")}
    stems = {word, *(stem for stem in stems if len(stem) > 2)}
    return stems | {word + ending for ending in ("s", "es", "n", "en")}


def is_same_word(word: str, other: str) -> bool:
    return _fold_word(other) in get_word_forms(word)


def _fold_word(word: str) -> str:
    return "".join(_WORD.findall(word.casefold())).replace("'", "").replace("’", "")


def _fold_phrase(text: str) -> str:
    """Return the words and currency symbols of `text`, each between spaces."""
    return " {} ".format(" ".join(map(_fold_symbol, re.findall(rf"{_WORD.pattern}|[€$£<>]", text))))


def _fold_symbol(token: str) -> str:
    return _fold_word(token) or token


class CatalogVocabulary:
    """`load_names` returns the names of those of the given product IDs that the user may see."""

    def __init__(
        self,
        filtered_set: FilteredSet,
        load_names: Callable[[list[str]], Iterable[ProductNames]],
    ) -> None:
        self._filtered_set, self._load_names = filtered_set, load_names
        self._catalog = filtered_set.catalog

    def is_name(self, clause: str, query: str, *, requires_context: bool = True) -> bool:
        """Return whether `clause` is in the name of a product that the rest of `query` describes.

        If `query` has no other words and `requires_context`, `clause` must be a whole name.
        """
        context = split_words(query.replace(clause, " "))[:MAX_CONTEXT_WORDS]
        rows = self._intersect_postings(tokenize(clause))
        if context and len(rows):
            counts = np.sum([np.isin(rows, self._get_rows(word)) for word in context], axis=0)
            rows = rows[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]]
        if not len(rows):
            return False
        phrase = _fold_phrase(clause)
        product_ids = list(map(self._filtered_set.get_product_id, rows[:MAX_NAME_CANDIDATES]))
        for product in self._load_names(product_ids):
            size_facets = get_size_facets(product.facets)
            sizes = chain.from_iterable(product.facets[name] for name in size_facets)
            if any(is_same_size(clause, size) for size in sizes):
                continue  # The title of a variant repeats its size.
            values = [
                v for name, vs in product.facets.items() if name not in size_facets for v in vs
            ]
            names = list(map(_fold_phrase, [product.title, *values]))
            # A bare number in a facet value, such as a heel height, names no product.
            is_partial = bool(context) or not requires_context
            searched = names if len(phrase.split()) > 1 else names[:1]
            if phrase in names or (is_partial and any(phrase in name for name in searched)):
                return True
        return False

    def has_variant(self, words: Sequence[str], facets: Facets) -> bool:
        """Return whether a product that one of `words` names has one of the values in `facets`."""
        values = chain.from_iterable(facets.values())
        value_rows = np.concatenate([self._intersect_postings(tokenize(v)) for v in values])
        return any(np.isin(self._get_rows(w), value_rows).any() for w in words[:MAX_CONTEXT_WORDS])

    def is_product_type(self, word: str) -> bool:
        """Return whether `word` occurs in a category, a department or a gender."""
        is_part = re.fullmatch(PART, word, re.IGNORECASE)
        forms = get_word_forms(word)
        return not is_part and any(not forms.isdisjoint(words) for words in self._type_paths)

    def is_subtype(self, word: str, parent: str) -> bool:
        """Return whether `word` occurs only with `parent`: in categories, or else in products."""
        forms, parent_forms = get_word_forms(word), get_word_forms(parent)
        paths = [words for words in self._type_paths if not forms.isdisjoint(words)]
        if paths:
            return all(not parent_forms.isdisjoint(words) for words in paths)
        return bool(np.isin(self._get_rows(word), self._get_rows(parent)).all())

    def find_color_names(self, text: str) -> list[str]:
        """Return the word pairs in `text` that have a color and start a brand or similar value."""
        pairs = map(" ".join, pairwise(_WORD.findall(text)))
        prefixes = {pair: f"{pair.casefold()} " for pair in pairs if find_colors(pair)}
        values = [
            f"{value.casefold()} "
            for name, counts in (self._filtered_set.facet_counts.items() if prefixes else ())
            if name.casefold() not in COLOR_FACET_NAMES
            for value, _ in counts
        ]
        return [p for p, prefix in prefixes.items() if any(v.startswith(prefix) for v in values)]

    def is_known(self, word: str) -> bool:
        return bool(len(self._get_rows(word)))

    def are_exclusive(self, word: str, other: str) -> bool:
        """Return whether both words name products, but almost never the same product."""
        if is_same_word(word, other):
            return False
        forms, other_forms = get_word_forms(word), get_word_forms(other)
        if any(a in forms and b in other_forms for a, b in self._sibling_types):
            return True
        rows, other_rows = self._get_rows(word), self._get_rows(other)
        overlap = len(np.intersect1d(rows, other_rows, assume_unique=True))
        return overlap < MAX_EXCLUSIVE_OVERLAP * min(len(rows), len(other_rows))

    @cached_property
    def _type_values(self) -> list[str]:
        counts = self._filtered_set.facet_counts
        return [v for name in counts if _TYPE_FACET.fullmatch(name) for v, _ in counts[name]]

    @cached_property
    def _type_paths(self) -> list[set[str]]:
        """The words of each category path."""
        return self._filtered_set.cache.get_or_compute(
            "type paths", lambda: [set(map(_fold_word, split_words(v))) for v in self._type_values]
        )

    @cached_property
    def _sibling_types(self) -> set[tuple[str, str]]:
        """The pairs in labels such as "Bras & Tanks", whose products have both words."""
        matches = filter(None, (_TYPE_PAIR.search(value.casefold()) for value in self._type_values))
        return {pair for match in matches for pair in ((match[1], match[2]), (match[2], match[1]))}

    def _get_rows(self, word: str) -> Array:
        """Return the sorted rows whose title or facets have a form of `word`."""
        postings = [self._intersect_postings(tokenize(form)) for form in get_word_forms(word)]
        return np.unique(np.concatenate(postings))

    def _intersect_postings(self, terms: Sequence[str]) -> Array:
        postings = [self._catalog.get_postings(SearchField.TITLE, term) for term in terms]
        rows: Array = reduce(np.intersect1d, postings) if postings else np.zeros(0, np.int32)
        return np.asarray(rows[self._filtered_set.row_mask[rows]])
