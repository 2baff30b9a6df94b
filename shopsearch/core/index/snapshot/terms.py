"""Extract the terms of each search field from the variants of one appearance."""

import re
from collections.abc import Sequence
from functools import lru_cache

from shopsearch.core.analyzer import analyze, iter_code_terms, iter_pair_terms
from shopsearch.core.index.snapshot.documents import Document
from shopsearch.core.index.snapshot.inverted_index import SearchField
from shopsearch.core.tokenizer import tokenize

FieldTerms = dict[SearchField, set[str]]

# What follows these in a title is not what the product is: "Blade for Circular Saw".
_QUALIFIER = re.compile(r" (?:with|for|fits|mit|für|avec|pour|con|para|voor) | \(", re.IGNORECASE)
_MIN_BARCODE_LENGTH = 8


def extract_terms(variants: Sequence[Document]) -> FieldTerms:
    fields: FieldTerms = {field: set() for field in SearchField}
    values = {v for variant in variants for values in variant.facets.values() for v in values}
    values.update(*(variant.translated_labels for variant in variants))
    titles = {t for variant in variants for t in (variant.title, *variant.translated_titles)}
    for extracted in (*map(_extract_title_terms, titles), *map(_extract_facet_terms, values)):
        for field, terms in extracted.items():
            fields[field] |= terms
    fields[SearchField.ALL].update(*map(analyze, {variant.text for variant in variants}))
    for variant in variants:
        # A barcode or a numeric ID matches only as a whole.
        codes = [
            c for c in variant.product_codes if len(c) < _MIN_BARCODE_LENGTH or not c.isdigit()
        ]
        codes += [] if variant.id.isdigit() else [variant.id]
        fields[SearchField.CODE].update(*map(iter_code_terms, codes))
    return fields


def _extract_title_terms(title: str) -> FieldTerms:
    terms, tokens = analyze(title), tokenize(title)
    name = _QUALIFIER.split(title, maxsplit=1)[0]
    model_numbers = [word for word in title.split() if any(map(str.isdigit, word))]
    return {
        SearchField.ALL: {*terms},
        SearchField.LABEL: {*terms},
        SearchField.TITLE: {*tokens},
        SearchField.PHRASE: {" ".join(tokens)},
        SearchField.NAME: {*(terms if name == title else analyze(name))},
        SearchField.PAIR: {*iter_pair_terms(terms)},
        SearchField.CODE: {term for word in model_numbers for term in iter_code_terms(word)},
    }


@lru_cache(maxsize=65536)
def _extract_facet_terms(value: str) -> FieldTerms:
    """The value "Boots > Ankle" has two phrases."""
    terms = analyze(value)
    return {
        SearchField.ALL: {*terms},
        SearchField.LABEL: {*terms},
        SearchField.TITLE: {*tokenize(value)},
        SearchField.PHRASE: {" ".join(tokenize(part)) for part in re.split(r"[>/]", value)} - {""},
        SearchField.PAIR: {*iter_pair_terms(terms)},
    }
