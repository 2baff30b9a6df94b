"""Decide which words of earlier queries a new query replaces, and apply the replacements."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from shopsearch.core.text.colors import find_colors, is_color, normalize_colors
from shopsearch.core.text.parser import INSTEAD, ParsedQuery, join_fragments
from shopsearch.core.text.patterns import COLOR, OR, PART, build_pattern, compile_phrase
from shopsearch.core.text.vocabulary import CatalogVocabulary, is_same_word, split_words

MAX_COMPARED_WORDS = 16

_WITH = compile_phrase(build_pattern("with"))
_COLOR_OF_PART = compile_phrase(rf"{COLOR}\s+{PART}|{PART}\s+{COLOR}")
_TRAILING_COLOR = re.compile(rf"(?<!\w){COLOR}\s*(?:[,.!]|{OR}\b|$)", re.IGNORECASE)


def resolve_replacements(
    text: str, query: ParsedQuery, earlier: Sequence[ParsedQuery], vocabulary: CatalogVocabulary
) -> ParsedQuery:
    """Return `query`, parsed from `text`, with the terms of `earlier` that it contradicts."""
    earlier_text = ", ".join(other.text for other in reversed(earlier))
    earlier_words = list(dict.fromkeys(split_words(earlier_text)))[:MAX_COMPARED_WORDS]
    words = split_words(query.text)
    # What follows "with" describes a part: "with white laces" replaces neither color nor type.
    subject = _COLOR_OF_PART.sub(",", _WITH.split(text)[0])
    subject_words = [word for word in split_words(subject) if word in words][:MAX_COMPARED_WORDS]
    is_explicit = bool(INSTEAD.search(text))

    def is_type(word: str) -> bool:
        is_named = vocabulary.is_product_type(word) or (is_explicit and vocabulary.is_known(word))
        return is_named and not is_color(word)

    def is_repeated(word: str) -> bool:
        return any(is_same_word(word, other) for other in words)

    new_types = list(filter(is_type, subject_words))
    replaced = _find_replaced_types(earlier_words, new_types, is_type, vocabulary)
    names = vocabulary.find_color_names(earlier_text)
    # A name is replaced or kept as a whole.
    replaced += [name for name in names if not set(name.split()).isdisjoint(replaced)]
    kept_names = [name for name in names if name not in replaced]

    colors = normalize_colors(" ".join(subject_words))
    is_recolored = bool(colors and (new_types or is_explicit or _TRAILING_COLOR.search(subject)))
    negated_colors = normalize_colors(" ".join(filter(is_color, query.negated_terms)))
    for color in find_colors(re.sub(_join_literals(kept_names), ",", earlier_text)):
        old = normalize_colors(color)
        is_outdated = is_recolored and not query.replaces_color and not old & colors
        if is_outdated or query.clears_color or old & negated_colors:
            replaced.append(color)

    for term in map(split_words, query.negated_terms):
        matches = [word for word in earlier_words if any(is_same_word(word, n) for n in term)]
        replaced += matches if len(matches) >= len(term) else []
    for negated in (term for other in earlier for term in other.negated_terms):
        if all(map(is_repeated, split_words(negated))) or (
            query.clears_color and is_color(negated)
        ):
            replaced.append(negated)
    if replaced:  # After "red tee", "green tee" replaces the whole query.
        replaced += filter(is_repeated, earlier_words)
    return replace(query, replaced_terms=list(dict.fromkeys(replaced)), kept_names=kept_names)


def _find_replaced_types(
    words: Sequence[str],
    new_types: Sequence[str],
    is_type: Callable[[str], bool],
    vocabulary: CatalogVocabulary,
) -> list[str]:
    """Return the product types in `words` that exclude a new type, and their modifiers."""
    excluded = [
        word
        for word in words
        if not is_color(word) and any(vocabulary.are_exclusive(word, new) for new in new_types)
    ]
    old_types = list(filter(is_type, excluded))
    # "Ankle" in "ankle boots", and "sports" in "sports bra".
    modifiers = [
        word
        for word, following in pairwise(words)
        if following in old_types and not is_color(word)
        if vocabulary.is_subtype(word, following)
    ]
    return [*excluded, *modifiers] if old_types else []


def apply_refinements(queries: Iterable[ParsedQuery]) -> list[ParsedQuery]:
    """Return each of `queries` without what a later one replaces."""
    refined: list[ParsedQuery] = []
    for query in queries:
        refined = [*(_refine_query(earlier, query) for earlier in refined), query]
    return refined


def _refine_query(query: ParsedQuery, later: ParsedQuery) -> ParsedQuery:
    if terms := later.replaced_terms:
        text = _substitute(_join_literals(terms), ",", query.text, later.kept_names)
        query = replace(
            query,
            text=text if text == query.text else join_fragments(text),
            negated_terms=[term for term in query.negated_terms if term not in terms],
        )
    if later.replaces_color:
        text = _substitute(COLOR, later.text, query.text, later.kept_names)
        query = replace(query, text="" if query.replaces_color else text)
    return query


def _substitute(pattern: str, replacement: str, text: str, kept_names: Sequence[str]) -> str:
    """Replace the whole-word matches of `pattern` in `text` that are outside `kept_names`."""
    full_pattern = rf"(?<!\w)(?:(?P<name>{_join_literals(kept_names)})|{pattern})(?!['’]?\w)"
    return re.sub(full_pattern, lambda m: m["name"] or replacement, text, flags=re.IGNORECASE)


def _join_literals(terms: Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(terms, key=len, reverse=True))) or "(?!)"
