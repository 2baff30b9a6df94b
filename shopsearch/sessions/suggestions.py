"""Spelling correction, restricted to the terms of visible products."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.text.patterns import COLOR_NAMES
from shopsearch.core.text.spelling import correct_spelling
from shopsearch.core.tokenizer import normalize_product_code, tokenize
from shopsearch.merchandising.rules import get_active_rules
from shopsearch.sessions.term_visibility import get_hidden_ids, is_term_visible
from shopsearch.sessions.visibility import VisibleProducts

MAX_ATTEMPTS = 6
_TOKEN_PATTERN = re.compile(r"\w+")


def correct_query(products: VisibleProducts, text: str, earlier_texts: Sequence[str] = ()) -> str:
    """Correct `text` to terms that stay visible under the rules that the corrected text matches."""
    known_terms = _get_known_terms(products, text)
    hidden_ids = get_hidden_ids(products, earlier_texts, text)
    is_allowed = partial(is_term_visible, products, hidden_ids)
    correct_text = partial(correct_spelling, text, known_terms=known_terms, is_allowed=is_allowed)
    corrected = _retry_until_visible(products, hidden_ids, correct_text) or text
    if corrected == text:
        return text
    hidden_ids |= get_hidden_ids(products, earlier_texts, corrected)
    return revert_hidden_terms(products, hidden_ids, text, corrected, corrected)


def revert_hidden_terms(
    products: VisibleProducts, hidden_ids: frozenset[str], original: str, corrected: str, label: str
) -> str:
    """In `label`, restore the `original` spelling of each `corrected` term that is not visible."""
    known_terms = {*_get_known_terms(products, original), *tokenize(f"{COLOR_NAMES} {original}")}
    original_terms = dict(zip(tokenize(corrected), tokenize(original), strict=False))
    hidden_terms = {
        term
        for term in set(tokenize(corrected)) - known_terms
        if not is_term_visible(products, hidden_ids, term)
    }

    def revert_term(match: re.Match[str]) -> str:
        term = normalize_product_code(match[0])
        return original_terms.get(term, "") if term in hidden_terms else match[0]

    return _TOKEN_PATTERN.sub(revert_term, label)


def _get_known_terms(products: VisibleProducts, text: str) -> list[str]:
    synonyms = get_active_rules(products.index, products.catalog, [text]).synonyms
    labels = products.attribute_labels
    return tokenize(" ".join([*synonyms, *labels, *map(" ".join, labels.values())]))


def _retry_until_visible[T](
    products: VisibleProducts,
    hidden_ids: frozenset[str],
    compute: Callable[[FilteredSet], tuple[T, list[int]]],
) -> T | None:
    """Return the result of `compute` once all of the source rows that it reports are available."""
    for _ in range(MAX_ATTEMPTS):
        filtered_set = products.apply_filter(hidden_ids)
        result, source_rows = compute(filtered_set)
        ids = [filtered_set.get_product_id(row) for row in source_rows]
        products.load_products(ids)
        if not (unavailable_ids := products.unavailable_ids.intersection(ids)):
            return result
        get_variant_ids = products.catalog.get_variant_ids
        products.check_availability(v for id in unavailable_ids for v in get_variant_ids(id))
    return None
