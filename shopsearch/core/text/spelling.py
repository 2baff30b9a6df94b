"""Correct typos to indexed terms. A dictionary word is not a typo, even if it is not indexed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection

from rapidfuzz import process
from rapidfuzz.distance import OSA

from shopsearch.core.analyzer import analyze, iter_pair_terms, join_terms
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.index.snapshot import SearchField, Segment
from shopsearch.core.text.expansion import INFLECTION_WEIGHT, expand_prefix, expand_term
from shopsearch.core.text.lexicon import OTHER_LANGUAGES, PRIMARY_LANGUAGES, is_dictionary_word
from shopsearch.core.text.patterns import COLOR_NAMES
from shopsearch.core.text.postings import count_postings, get_visible_postings, get_vocabulary
from shopsearch.core.tokenizer import normalize_product_code, tokenize

MIN_WORD_LENGTH = 4
MIN_TWO_EDIT_LENGTH = 7  # From this length, a term with the same prefix may be two edits away.
MAX_TYPOS = 8

# Latin, Greek and Cyrillic words that are not part of a product code.
_WORD = re.compile(
    rf"(?<![\w'’])(?<!\d-)(?:(?![\d_])(?=\w)[A-\u052f]){{{MIN_WORD_LENGTH},30}}(?![\w'’]|-\d)"
)


def correct_spelling(
    text: str,
    filtered_set: FilteredSet,
    known_terms: Collection[str] = (),
    is_allowed: Callable[[str], bool] = bool,
) -> tuple[str, list[int]]:
    """Return the corrected `text`, and for each indexed correction a visible row that has it.

    `known_terms` and color names are valid terms in addition to the indexed ones.
    An indexed term is used as a correction only if it passes `is_allowed`.
    """
    if filtered_set.catalog.has_product_code(text):
        return text, []
    extra_terms = [*known_terms, *tokenize(COLOR_NAMES)]
    source_rows: list[int] = []
    attempts = iter(range(MAX_TYPOS))

    def correct_token(match: re.Match[str]) -> str:
        word, token = match[0], normalize_product_code(match[0])
        if token in extra_terms or len(
            get_visible_postings(filtered_set, SearchField.ALL, token, 1)
        ):
            return word
        if is_dictionary_word(word, PRIMARY_LANGUAGES) or next(attempts, None) is None:
            return word
        if _is_searchable(token, filtered_set):
            return word
        terms = _find_similar_terms(token, filtered_set.catalog, extra_terms)
        # The start of an indexed term is matched as a prefix, unless it lacks one letter only.
        if completions := expand_prefix(token, filtered_set.catalog):
            terms = [t for t in terms if t in completions or OSA.distance(token, t) == 1]
        before, after = analyze(text[: match.start()])[-1:], analyze(text[match.end() :])[:1]
        # A correction that a title has next to the neighboring word is the most probable one.
        terms.sort(key=lambda term: -_count_pairs([*before, term, *after], filtered_set.catalog))
        for term in terms:
            if is_dictionary_word(word, OTHER_LANGUAGES) and not _is_cognate(token, term):
                continue
            rows = get_visible_postings(filtered_set, SearchField.ALL, term, 1)
            if term in extra_terms or (len(rows) and is_allowed(term)):
                source_rows.extend(rows.tolist())
                return term
        return word

    return _WORD.sub(correct_token, text), source_rows


def _is_searchable(token: str, filtered_set: FilteredSet) -> bool:
    """Return whether a visible product has another spelling of `token`, or has it as two words."""
    weights = expand_term(token, filtered_set.catalog)
    lookups = [(SearchField.ALL, term) for term in weights if weights[term] >= INFLECTION_WEIGHT]
    lookups.append((SearchField.PAIR, join_terms(token, "")))
    return any(len(get_visible_postings(filtered_set, *lookup, 1)) for lookup in lookups)


def _count_pairs(terms: list[str], catalog: Catalog) -> int:
    return sum(len(catalog.get_postings(SearchField.PAIR, p)) > 0 for p in iter_pair_terms(terms))


def _is_cognate(token: str, term: str) -> bool:
    """Return whether `token` means `term` even as a foreign word, like "ankel" or "sandels"."""
    is_transposition = len(token) > MIN_WORD_LENGTH and sorted(token) == sorted(term)
    is_substitution = len(token) >= 7 and len(token) == len(term) and token[:3] == term[:3]
    return OSA.distance(token, term) == 1 and (is_transposition or is_substitution)


def _find_similar_terms(token: str, catalog: Catalog, extra_terms: list[str]) -> list[str]:
    """Return the terms within one or two edits of `token`, most probable first."""
    max_edits = 1 + (len(token) >= MIN_TWO_EDIT_LENGTH)
    vocabularies = [extra_terms] + [
        _get_terms_by_length(segment).get(length, [])
        for segment in catalog.segments
        for length in range(len(token) - max_edits, len(token) + max_edits + 1)
    ]
    edit_distances = {
        term: edit_distance
        for vocabulary in vocabularies
        for term, edit_distance, _ in process.extract(
            token, vocabulary, scorer=OSA.distance, score_cutoff=max_edits, limit=20
        )
        if edit_distance == 1 or term[:2] == token[:2]
    }

    def get_sort_key(term: str) -> tuple[int, bool, int, str]:
        return edit_distances[term], term[0] != token[0], -count_postings(catalog, term), term

    return sorted(edit_distances, key=get_sort_key)


def _get_terms_by_length(segment: Segment) -> dict[int, list[str]]:
    """Return the most frequent terms of `segment` that contain no digit, keyed by length."""

    def group_terms() -> dict[int, list[str]]:
        terms_by_length = defaultdict(list)
        for term in get_vocabulary(segment):
            terms_by_length[len(term)].append(term)
        return dict(terms_by_length)

    return segment.cache.get_or_compute("terms by length", group_terms)
