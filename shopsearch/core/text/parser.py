"""Parse a query into free text, negated terms, attribute comparisons, filters and commands."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Annotated, Any, Self

from shopsearch.core.serialization import from_stored_dict, to_stored_dict
from shopsearch.core.text.colors import is_color
from shopsearch.core.text.comparisons import AttributeLabels, extract_comparisons
from shopsearch.core.text.patterns import (
    COLOR,
    DEGREE_MODIFIER,
    FILLER,
    OR,
    build_pattern,
    compile_phrase,
    get_phrases,
)
from shopsearch.core.text.prices import extract_prices
from shopsearch.core.text.sizes import Facets, extract_bare_size, extract_sizes, get_size_facets
from shopsearch.core.text.vocabulary import CatalogVocabulary, split_words

MAX_NEGATED_TERMS = 4  # Each costs one forward pass of the encoder.
MAX_NAME_CHECKS = 8  # Each may load products from the database.

_WITHOUT = build_pattern("without", "less")
_LOCATION = rf"{build_pattern('locations')}\s+{build_pattern('articles')}\s"
_WORD = rf"(?!{_WITHOUT}\s|{FILLER}\s|{_LOCATION})[^\W\d][\w'’-]*"
_TERM = rf"(?:{COLOR}|{_WORD}(?:\s+(?!{COLOR}|{FILLER}\b|{OR}\b){_WORD}){{0,2}})"
_NEXT_TERM = rf"\s+(?:{build_pattern('or')}\s+|{OR}\s+(?!{COLOR}))"
_NEGATION = re.compile(
    rf"(?<![\w-])(?:{DEGREE_MODIFIER}\s+)?"
    rf"(?!{build_pattern('below', 'above')}\s*\d)"  # "less than 3 inches" is a measurement.
    rf"(?P<prefix>(?:{_WITHOUT}|{build_pattern('not_color')}(?=\s+{COLOR}))\s+(?:{FILLER}\s+){{0,2}})"
    rf"(?P<terms>{_TERM}(?:{_NEXT_TERM}{_TERM})*)(?:\s+{_LOCATION}\w+)?",
    re.IGNORECASE,
)
# Product terms that match _NEGATION but are not negations.
_IDIOMS = frozenset(get_phrases("idioms"))

INSTEAD = compile_phrase(build_pattern("instead"))
_INSTEAD_OF = compile_phrase(build_pattern("instead_of"))
_INTENSIFIER = compile_phrase(
    rf"(?:{DEGREE_MODIFIER}\s+)?{build_pattern('intensifiers')}(?=\s+(?!than\b|als\b)[^\W\d])"
)
_CHEAPER = compile_phrase(rf"(?:{DEGREE_MODIFIER}\s+)?{build_pattern('cheaper')}")
_ANY_PRICE, _ANY_SIZE, _ANY_COLOR, _LIKE_THIS = (
    compile_phrase(build_pattern(key))
    for key in ("any_price", "any_size", "any_color", "like_this")
)
_RESTART = re.compile(rf"^{build_pattern('restart')}\s*(?:[,.:;!]|$|(?={OR}\s))", re.IGNORECASE)
_INTERJECTION = re.compile(rf"^(?:{build_pattern('interjections')}\s*[,.!]+\s+)+", re.IGNORECASE)
_OPENER = re.compile(rf"^(?:{build_pattern('openers', 'with')}\s+)+", re.IGNORECASE)
_LEADING_FILLERS = re.compile(rf"^(?:[\s.!?]|{FILLER}(?:\s|$))+", re.IGNORECASE)
_TRAILING_FILLER = re.compile(
    rf"(?:^|\s){build_pattern('connectors', 'with')}(?:\s{build_pattern('articles')})?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ParsedQuery:
    text: Annotated[str, "words"] = ""
    negated_terms: Annotated[list[str], "unwanted"] = field(default_factory=list)
    replaces_color: Annotated[bool, "recolours"] = False  # `text` replaces earlier turns' colors
    comparisons: Annotated[dict[str, str], "comparisons"] = field(default_factory=dict)
    requests_cheaper: Annotated[bool, "cheaper"] = False
    facets: Annotated[dict[str, list[str]], "facets"] = field(default_factory=dict)
    min_price: Annotated[float | None, "min_price"] = None
    max_price: Annotated[float | None, "max_price"] = None
    requests_similar: Annotated[bool, "similar"] = False  # "like this"
    restarts: Annotated[bool, "restarts"] = False  # Earlier turns no longer apply.
    clears_price: Annotated[bool, "clears_price"] = False
    clears_color: Annotated[bool, "clears_color"] = False
    cleared_facets: Annotated[list[str], "cleared_facets"] = field(default_factory=list)
    # Words and negated terms of earlier queries; see `refinement.resolve_replacements`.
    replaced_terms: Annotated[list[str], "replaced_terms"] = field(default_factory=list)
    # Names in earlier queries whose color word is not replaced, such as the brand "Red Wing".
    kept_names: Annotated[list[str], "kept_names"] = field(default_factory=list)

    @property
    def changes_color(self) -> bool:
        return self.replaces_color or self.clears_color

    def to_json(self) -> dict[str, Any]:
        return to_stored_dict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return from_stored_dict(cls, stored)


class QueryParser:
    def __init__(self, facet_values: Facets) -> None:
        self._facet_values = facet_values

    def parse_query(
        self,
        text: str,
        attribute_labels: AttributeLabels,
        *,
        has_prices: bool = True,
        vocabulary: CatalogVocabulary | None = None,
    ) -> ParsedQuery:
        """With a `vocabulary`, a product's name remains text, and "hoodie XL" names a size."""
        text = "".join(
            c for c in unicodedata.normalize("NFC", text) if unicodedata.category(c) != "Co"
        )
        original = text = " ".join(text.split())
        checked_clauses: list[str] = []

        def is_name(clause: str, requires_context: bool = True) -> bool:
            checked_clauses.append(clause)
            if vocabulary is None or len(checked_clauses) > MAX_NAME_CHECKS:
                return False
            return vocabulary.is_name(clause, original, requires_context=requires_context)

        def is_size(clause: str, facets: Facets) -> bool:
            words = split_words(text.replace(clause, " "))
            if vocabulary is None or is_name(clause):
                return False
            return vocabulary.has_variant(words, facets) if words else not clause.isdigit()

        def extract_phrase(pattern: re.Pattern[str]) -> bool:
            nonlocal text
            before = text
            text = pattern.sub(lambda match: match[0] if is_name(match[0]) else ",", text)
            return text != before

        extract_phrase(_INTERJECTION)
        restarts, requests_similar = extract_phrase(_RESTART), extract_phrase(_LIKE_THIS)
        clears_price, clears_color = extract_phrase(_ANY_PRICE), extract_phrase(_ANY_COLOR)
        cleared_facets = get_size_facets(self._facet_values) if extract_phrase(_ANY_SIZE) else []
        text, facets = extract_sizes(text, self._facet_values, is_name)
        text, low, high = extract_prices(text, is_name) if has_prices else (text, None, None)
        requests_cheaper = has_prices and extract_phrase(_CHEAPER)
        text, comparisons = extract_comparisons(text, attribute_labels)
        text = _INSTEAD_OF.sub(", not", text)
        extract_phrase(INSTEAD)
        text, negated = self._extract_negations(text, partial(is_name, requires_context=False))
        if not facets:
            text, facets = extract_bare_size(text, self._facet_values, is_size)
        extract_phrase(_OPENER)
        extract_phrase(_INTENSIFIER)
        stripped = join_fragments(text)
        text = original if text == original and not is_color(stripped) else stripped
        return ParsedQuery(
            *(text, negated, is_color(text), comparisons, requests_cheaper, facets, low, high),
            *(requests_similar, restarts, clears_price, clears_color, cleared_facets),
        )

    def _extract_negations(
        self, text: str, is_name: Callable[[str], bool]
    ) -> tuple[str, list[str]]:
        negated_terms: list[str] = []

        def replace_match(match: re.Match[str]) -> str:
            if " ".join(match[0].lower().split()[:2]) in self._negation_exceptions:
                return match[0]
            if is_name(match["prefix"] + match["terms"].split()[0]):
                return match[0]
            negated_terms.extend(re.split(rf"\s+{OR}\s+", match["terms"], flags=re.IGNORECASE))
            return ","

        return _NEGATION.sub(replace_match, text), negated_terms[:MAX_NEGATED_TERMS]

    @cached_property
    def _negation_exceptions(self) -> frozenset[str]:
        """The first two words of facet values that match _NEGATION, such as the brand Not Rated."""
        values = (value for values in self._facet_values.values() for value in values)
        return _IDIOMS | {" ".join(v.lower().split()[:2]) for v in values if _NEGATION.match(v)}


def join_fragments(text: str) -> str:
    """Join the comma-separated fragments of `text`, stripping filler words from their ends."""
    fragments = []
    for fragment in re.split(r"(?:(?<!\d),|,(?!\d))-?|;", text):
        fragment = _LEADING_FILLERS.sub("", fragment).rstrip(" .!?")
        while (stripped := _TRAILING_FILLER.sub("", fragment)) != fragment:
            fragment = stripped
        fragments.append(fragment)
    return " ".join(filter(None, fragments))
