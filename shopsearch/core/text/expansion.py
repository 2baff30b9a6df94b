"""Expand a query term to the indexed terms that mean the same, each with a weight up to 1."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import inflection
import numpy as np
from Stemmer import Stemmer

from shopsearch.core.analyzer import is_unspaced
from shopsearch.core.arrays import top_k_indices
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import SearchField, Segment
from shopsearch.core.text.lexicon import OTHER_LANGUAGES, PRIMARY_LANGUAGES, is_dictionary_word
from shopsearch.core.text.postings import count_postings, get_vocabulary

INFLECTION_WEIGHT, STEM_WEIGHT, COMPOUND_WEIGHT, PREFIX_WEIGHT = 0.95, 0.6, 0.5, 0.5
MAX_EXPANSIONS, MAX_STEMMED_TERMS = 48, 512
MIN_PART_LENGTH = 4  # of each part of a compound

_STEMMERS_BY_LETTER = {
    "[a-z]": ("german", "french", "spanish", "italian", "dutch"),
    "[а-я]": ("russian",),
    "[α-ω]": ("greek",),
    "[\u0621-\u064a]": ("arabic",),
}
# (British, American) spellings, after a stem long enough to exclude "four" and "rise".
_REGIONAL_SUFFIXES = (
    *(("our", "or"), ("oured", "ored"), ("ourful", "orful"), ("tre", "ter"), ("bre", "ber")),
    *(("ise", "ize"), ("iser", "izer"), ("ised", "ized"), ("ising", "izing"), ("ogue", "og")),
    *(("lled", "led"), ("lling", "ling"), ("ller", "ler"), ("llen", "len"), ("ence", "ense")),
)
_REGIONAL_WORDS = (
    *(("grey", "gray"), ("aluminium", "aluminum"), ("pyjama", "pajama"), ("tyre", "tire")),
    *(("jewellery", "jewelry"), ("mould", "mold"), ("moulding", "molding"), ("cosy", "cozy")),
    *(("fibre", "fiber"), ("litre", "liter"), ("metre", "meter"), ("mitre", "miter")),
    *(("chequered", "checkered"), ("doughnut", "donut"), ("plough", "plow"), ("odour", "odor")),
    *(("yoghurt", "yogurt"), ("chilli", "chili"), ("draught", "draft"), ("kerb", "curb")),
)
_DICTIONARIES = (PRIMARY_LANGUAGES, OTHER_LANGUAGES)


@lru_cache(maxsize=4096)
def normalize_term(term: str) -> str:
    """Return one form for the singular, the plural and the regional spellings of `term`."""
    singular = min(_get_regional_spellings(_singularize(term)))
    return re.sub(r"(?<=...)ie$", "y", singular)  # The singular of "hoodies" comes out as "hoody".


def expand_term(term: str, catalog: Catalog) -> dict[str, float]:
    """Return the indexed inflections, spellings, derivations and compounds of `term`."""
    if not term.isalpha() or len(term) < 3:
        is_character = len(term) == 1 and is_unspaced(term)
        terms = _search_vocabulary(f"\n(.*{term}.*)", catalog) if is_character else []
        return _select_indexed([term, *terms], catalog, 1)
    spellings = _get_regional_spellings(_singularize(term))
    forms = {term, f"{term}s", *spellings, *map(_pluralize, spellings)}
    forms |= {term[:-1]} if term.endswith(("ies", "ases")) else set()  # "hoodies", "bases"
    weights = _select_indexed(forms, catalog, INFLECTION_WEIGHT)
    weights = weights or _select_indexed(_iter_umlaut_spellings(term), catalog, INFLECTION_WEIGHT)
    stemmers = ["english"]
    # An English word keeps its English stem: in German, "planes" would be a form of "plan".
    if not weights or not is_dictionary_word(term, ("en",)):
        stemmers += [
            n for p, names in _STEMMERS_BY_LETTER.items() if re.match(p, term) for n in names
        ]
    others = dict.fromkeys(_find_compounds(forms, catalog), COMPOUND_WEIGHT)
    for stemmer in stemmers:
        others |= dict.fromkeys(_find_same_stem(term, stemmer, catalog), STEM_WEIGHT)
    return others | weights | _select_indexed([term], catalog, 1)


def expand_prefix(prefix: str, catalog: Catalog) -> dict[str, float]:
    terms = find_prefix_terms(prefix, SearchField.ALL, catalog, MAX_EXPANSIONS)
    return dict.fromkeys(terms if len(prefix) > 1 and prefix.isalpha() else (), PREFIX_WEIGHT)


def split_compound(term: str, catalog: Catalog) -> list[str]:
    """Return two indexed terms that make up `term`, or an empty list if there are none."""
    for index in range(MIN_PART_LENGTH, len(term) - MIN_PART_LENGTH + 1):
        if count_postings(catalog, term[index:]):
            for modifier in (term[:index], term[:index].removesuffix("s")):
                if count_postings(catalog, modifier):
                    return [modifier, term[index:]]
    return []


def find_prefix_terms(prefix: str, field: SearchField, catalog: Catalog, limit: int) -> list[str]:
    """Return, per segment, the `limit` most frequent terms of `field` that begin with `prefix`."""
    terms: list[str] = []
    for segment in catalog.segments:
        index = segment.inverted_indexes[field]
        start, stop = index.get_prefix_range(prefix)
        indices = start + top_k_indices(np.asarray(index.counts[start:stop]), limit)
        terms += map(bytes.decode, index.terms[indices].tolist())
    return terms


def _select_indexed(terms: Iterable[str], catalog: Catalog, weight: float) -> dict[str, float]:
    return {term: weight for term in terms if count_postings(catalog, term)}


@lru_cache(maxsize=4096)
def _singularize(term: str) -> str:
    """`inflection` also strips the "s" of "canvas", so its result must be a word."""
    for singular in (inflection.singularize(term), term.removesuffix("s")):
        is_plural = len(singular) > 2 and singular != term and not term.endswith(("ss", "a"))
        if is_plural and is_dictionary_word(singular, PRIMARY_LANGUAGES):
            return str(singular)
    return term


@lru_cache(maxsize=4096)
def _pluralize(term: str) -> str:
    return str(inflection.pluralize(term))


def _get_regional_spellings(term: str) -> set[str]:
    spellings = {term}.union(*(pair for pair in _REGIONAL_WORDS if term in pair))
    for pair in _REGIONAL_SUFFIXES:
        for suffix, other in (pair, pair[::-1]):
            min_stem_length = 4 if suffix.startswith("l") else 3
            if term.endswith(suffix) and len(term) - len(suffix) >= min_stem_length:
                spelling = term.removesuffix(suffix) + other
                if len(term) > 8 or is_dictionary_word(spelling, ("en",)):
                    spellings.add(spelling)
    return spellings


def _iter_umlaut_spellings(term: str) -> Iterator[str]:
    """Folding turns "ü" into "u", but shoppers and catalogs also write it as "ue"."""
    yield re.sub(r"(?<=[aou])e", "", term)
    if not is_dictionary_word(term, ("en",)):
        yield from (f"{term[: m.end()]}e{term[m.end() :]}" for m in re.finditer("[aou]", term))


def _stem_words(stemmer: str, words: list[str]) -> list[str]:
    """A `Stemmer` is not thread-safe, and takes microseconds to create."""
    return list(Stemmer(stemmer, 0).stemWords(words))


def _find_same_stem(term: str, stemmer: str, catalog: Catalog) -> list[str]:
    [stem] = _stem_words(stemmer, [term])
    max_length = len(stem) + min(len(stem) - 1, 3)  # "organizer" is not a form of "organ".
    if len(stem) < 3 or len(term) > max_length:
        return []
    prefixes = [stem, f"ال{stem}"] if stemmer == "arabic" else [stem[: max(len(stem) - 1, 3)]]
    terms = [
        indexed
        for prefix in prefixes
        for indexed in find_prefix_terms(prefix, SearchField.ALL, catalog, MAX_STEMMED_TERMS)
        if len(indexed) <= max_length
    ]
    stems = _stem_words(stemmer, terms)
    return [indexed for indexed, other in zip(terms, stems, strict=True) if other == stem]


def _find_compounds(heads: Iterable[str], catalog: Catalog) -> Iterator[str]:
    """Yield the indexed terms that are a word followed by one of `heads`, like "raincoat"."""
    for head in heads:
        if len(head) < MIN_PART_LENGTH or head.endswith(("ing", "ings", "able", "ables")):
            continue
        for compound in _find_by_suffix(head, catalog):
            modifier = compound.removesuffix(head)
            spellings = {modifier, modifier.removesuffix("s"), *_iter_umlaut_spellings(modifier)}
            is_word = any(is_dictionary_word(s, d) for d in _DICTIONARIES for s in spellings)
            if len(modifier) >= MIN_PART_LENGTH and is_word:
                yield compound


def _find_by_suffix(suffix: str, catalog: Catalog) -> list[str]:
    terms = []
    for text in map(_get_vocabulary_text, catalog.segments):
        for match in list(re.finditer(f"{suffix}\n", text))[:MAX_EXPANSIONS]:
            terms.append(text[text.rfind("\n", 0, match.start()) + 1 : match.end() - 1])
    return terms


def _search_vocabulary(pattern: str, catalog: Catalog) -> list[str]:
    texts = map(_get_vocabulary_text, catalog.segments)
    return [term for text in texts for term in re.findall(pattern, text)[:MAX_STEMMED_TERMS]]


def _get_vocabulary_text(segment: Segment) -> str:
    return segment.cache.get_or_compute(
        "vocabulary text", lambda: "\n".join(["", *get_vocabulary(segment), ""])
    )
