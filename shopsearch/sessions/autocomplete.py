"""Search as you type: completions, categories and products for a partly typed query.

The snapshot proposes them. Each is returned only with a source product that was loaded from the
database in this request, and is worded by that product's title or labels in the active language.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, islice

from django.utils.translation import get_language

from shopsearch import presentation
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.text import completion
from shopsearch.core.text.completion import Completion
from shopsearch.core.tokenizer import normalize_product_code, tokenize
from shopsearch.sessions.filters import (
    CATEGORY_FACET_NAMES,
    LABEL_SEPARATOR,
    get_facet_label,
    get_value_label,
)
from shopsearch.sessions.suggestions import MAX_ATTEMPTS, correct_query
from shopsearch.sessions.term_visibility import get_hidden_ids, parse_text
from shopsearch.sessions.types import Json, UrlBuilder
from shopsearch.sessions.visibility import VisibleProducts

MAX_PRODUCTS, MAX_CATEGORIES = 4, 3
MAX_SIBLING_VARIANTS = 32  # Loaded for a term that the displayed variant's title lacks.
_WORD = re.compile(r"[\w'’]+")
_BOOLEAN_VALUES = frozenset(["yes", "no", "true", "false"])


@dataclass
class Suggestions:
    texts: list[str] = field(default_factory=list)
    categories: list[Json] = field(default_factory=list)
    product_ids: list[str] = field(default_factory=list)


def serialize_suggestions(
    products: VisibleProducts, text: str, limit: int, build_url: UrlBuilder
) -> Json:
    """Return the API's `Suggestions`, with at most `limit` entries in each list."""
    preceding_text, _ = completion.split_query(text)
    last_word = text.strip().removeprefix(preceding_text)
    if preceding_text:
        text = correct_query(products, preceding_text) + last_word
    result = _find_visible_suggestions(products, text, limit)
    if result == Suggestions() and (corrected := correct_query(products, text)) != text:
        result = _find_visible_suggestions(products, corrected, limit)
        result.texts = result.texts or [corrected]
    products.load_image_paths(result.product_ids)
    return {
        "suggestions": [{"text": suggestion} for suggestion in result.texts],
        "categories": result.categories,
        "products": [products.serialize_product(id, build_url) for id in result.product_ids],
    }


def _find_visible_suggestions(products: VisibleProducts, text: str, limit: int) -> Suggestions:
    """Exclude the products that rules hide for `text` or for any query that is suggested."""
    find_hidden_ids = cache(partial(get_hidden_ids, products, []))
    hidden_ids = find_hidden_ids(text)
    # Products and categories are matched by words only, so they could violate a price or negation.
    is_plain_text = tokenize(parse_text(products, [], text).text) == tokenize(text)
    preceding_text, prefix = completion.split_query(text)
    keywords = (
        text if is_plain_text else f"{parse_text(products, [], preceding_text).text} {prefix}"
    )
    for attempt in range(1, MAX_ATTEMPTS + 1):
        known_unavailable_ids = set(products.unavailable_ids)
        finder = _SuggestionFinder(products, products.apply_filter(hidden_ids), text, limit)
        result = finder.find_suggestions(keywords, include_matches=is_plain_text)
        queries = [*result.texts, *(category["text"] for category in result.categories)]
        if new_hidden_ids := frozenset().union(*map(find_hidden_ids, queries)) - hidden_ids:
            hidden_ids |= new_hidden_ids
            continue
        stale_ids = products.unavailable_ids - known_unavailable_ids
        if not stale_ids or attempt == MAX_ATTEMPTS:
            return result
        get_variant_ids = products.catalog.get_variant_ids
        products.check_availability(chain.from_iterable(map(get_variant_ids, stale_ids)))
    return Suggestions()


class _SuggestionFinder:
    def __init__(
        self, products: VisibleProducts, filtered_set: FilteredSet, text: str, limit: int
    ) -> None:
        self._products, self._filtered_set = products, filtered_set
        self._text, self._limit = text, limit
        self._preceding_text, self._prefix = completion.split_query(text)
        self._preceding_tokens = tokenize(self._preceding_text)
        self._get_label = cache(partial(get_value_label, products.index))

    def find_suggestions(self, keywords: str, *, include_matches: bool) -> Suggestions:
        """`keywords` is the text without its prices, sizes and negations."""
        # More than `limit`, because a term may be of another language or inside a facet value.
        candidates = completion.complete_query(keywords, self._filtered_set, 2 * self._limit)
        categories = self._find_categories(candidates) if include_matches else {}
        code_ids = completion.find_code_matches(self._text, self._filtered_set, MAX_PRODUCTS)
        sources = {candidate: self._find_source(candidate) for candidate in candidates}
        # One query for all the products that are needed if every candidate is confirmed.
        expected_ids = self._select_products(code_ids, candidates) if include_matches else []
        source_ids = [id for id, _ in islice(sources.values(), self._limit)]
        self._products.load_products([*source_ids, *categories.values(), *expected_ids])

        confirmed: dict[str, Completion] = {}
        for index, (candidate, source) in enumerate(sources.items()):
            if len(confirmed) == self._limit:
                break
            if index == self._limit:
                self._products.load_products(id for id, _ in sources.values())
            if text := self._get_completed_text(candidate, *source):
                confirmed.setdefault(text, candidate)
        ids = self._select_products(code_ids, confirmed.values()) if include_matches else []
        self._products.load_products(ids)
        return Suggestions(
            list(confirmed),
            [self._serialize_category(*c) for c, id in categories.items() if self._is_visible(id)],
            list(filter(self._is_visible, ids)),
        )

    def _is_visible(self, product_id: str) -> bool:
        return self._products.get_product(product_id) is not None

    def _find_source(self, candidate: Completion) -> tuple[str, str | None]:
        """Return a variant's ID, and the completed text if one of its facet values provides it."""
        source = None if candidate.is_in_title else self._find_value_source(candidate)
        return source or (self._filtered_set.get_product_id(int(candidate.rows[0])), None)

    def _find_value_source(self, candidate: Completion) -> tuple[str, str] | None:
        seen_pairs: set[tuple[str, str]] = set()
        for id, pairs in completion.iter_row_variants(self._filtered_set, int(candidate.rows[0])):
            for pair in pairs:
                if pair not in seen_pairs and (
                    text := self._complete_with_value(candidate.term, *pair)
                ):
                    return id, text
                seen_pairs.add(pair)
        return None

    def _complete_with_value(self, term: str, name: str, value: str) -> str | None:
        """Complete to the end of a label, never to a fragment such as the second word of a name."""
        if value.casefold() in _BOOLEAN_VALUES:
            return None
        for level in re.split(r"[›>/]", self._get_label(name, value)):
            if term not in tokenize(level):
                continue
            words = list(_WORD.finditer(level))
            tokens = [normalize_product_code(word[0]) for word in words]
            if not self._preceding_tokens:
                return level.strip().lower()
            index = tokens.index(term) if term in tokens else len(tokens)
            if index == 0 or (index < len(tokens) and tokens[index - 1] in self._preceding_tokens):
                return self._preceding_text + level[words[index].start() :].strip().lower()
        return None

    def _get_completed_text(self, candidate: Completion, id: str, text: str | None) -> str | None:
        if not self._is_visible(id):
            return None
        if text := text or self._complete_with_title(candidate.term, [id]):
            return text
        if not candidate.is_in_title:
            return None
        if (source := self._find_value_source(candidate)) and self._is_visible(source[0]):
            return source[1]
        variants = completion.iter_row_variants(self._filtered_set, int(candidate.rows[0]))
        sibling_ids = [id for id, _ in islice(variants, MAX_SIBLING_VARIANTS)]
        return self._complete_with_title(candidate.term, sibling_ids)

    def _complete_with_title(self, term: str, ids: list[str]) -> str | None:
        """Complete to `term` with the accents and apostrophes that it has in a title of `ids`."""
        products = self._products
        products.load_products(ids)
        for id in filter(self._is_visible, ids):
            for word in _WORD.findall(
                presentation.get_title(products.index, products.get_product(id))
            ):
                if normalize_product_code(word) == term:
                    return self._preceding_text + str(word).lower()
        return None

    def _select_products(self, code_ids: list[str], completions: Iterable[Completion]) -> list[str]:
        """Return one product for each of the first groups: code matches, then title matches."""
        catalog = self._filtered_set.catalog

        def iter_ids() -> Iterator[str]:
            yield from code_ids
            for each in completions:
                rows = completion.rank_rows(each, self._preceding_tokens, catalog)
                yield from map(self._filtered_set.get_product_id, rows.tolist())

        ids_by_group: dict[str, str] = {}
        for id in iter_ids():
            ids_by_group.setdefault(catalog.get_group_key(id), id)
            if len(ids_by_group) == min(self._limit, MAX_PRODUCTS):
                break
        return list(ids_by_group.values())

    def _find_categories(self, candidates: list[Completion]) -> dict[tuple[str, str, int], str]:
        """Return a source product ID by (facet name, value, count), for the matching categories."""
        # If the last word is misspelled, its best completion replaces it.
        terms = [candidate.term for candidate in candidates[:1]]
        prefixes = tuple(f" {term}" for term in (self._prefix, *terms))
        categories = self._filtered_set.cache.get_or_compute(
            ("categories", get_language()), self._tokenize_categories
        )
        matches = (
            category
            for category, path, leaf in categories
            if self._prefix
            and any(prefix in leaf for prefix in prefixes)
            and all(f" {token}" in path for token in self._preceding_tokens)
        )
        return {
            (name, value, count): id
            for name, value, count in islice(matches, min(self._limit, MAX_CATEGORIES))
            if (id := completion.find_facet_product(self._filtered_set, name, value))
        }

    def _tokenize_categories(self) -> list[tuple[tuple[str, str, int], str, str]]:
        """Return each category with the tokens of its label and of the label's last level."""
        categories = []
        for name, counts in self._filtered_set.facet_counts.items():
            for value, count in counts if name.casefold() in CATEGORY_FACET_NAMES else ():
                label = self._get_label(name, value)
                parts = (label, label.rpartition(LABEL_SEPARATOR)[2])
                path, leaf = (" ".join(["", *tokenize(part)]) for part in parts)
                categories.append(((name, value, count), path, leaf))
        return sorted(categories, key=lambda category: -category[0][2])

    def _serialize_category(self, name: str, value: str, count: int) -> Json:
        label = self._get_label(name, value)
        return {
            "facet": name,
            "facet_label": get_facet_label(self._products.index, name),
            "value": value,
            "label": label,
            "count": count,
            "text": " ".join(label.split(LABEL_SEPARATOR)[-2:]),
        }
