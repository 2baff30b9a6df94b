"""Merge equivalent facet names and values, within one import and across imports."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from catalog.importer.records import ProductRecord
from catalog.importer.translations import ENGLISH_FACETS

type FacetValues = Mapping[str, Sequence[str]]


def unify_facets(records: list[ProductRecord], stored_facets: Iterable[FacetValues] = ()) -> None:
    """Give equivalent names (`color`, `farbe`) and values (`RED`, `Red.`) one spelling each.

    A spelling in `stored_facets` takes precedence; otherwise the most frequent one is used.
    """
    names: dict[str, str] = {}
    labels: dict[tuple[str, str], str] = {}
    counters = [_count_values(stored_facets), _count_values(record.facets for record in records)]
    for counter in counters:
        name_counts = Counter(name for name, _ in counter.elements())
        for name in sorted(
            name_counts, key=lambda name: (-name_counts[name], name in ENGLISH_FACETS)
        ):
            names.setdefault(ENGLISH_FACETS.get(name, name), name)
    for (name, value), _ in chain.from_iterable(counter.most_common() for counter in counters):
        labels.setdefault(_get_comparison_key(name, value), value)
    for record in records:
        facets: dict[str, dict[str, None]] = {}
        for name, values in record.facets.items():
            for key in (_get_comparison_key(name, value) for value in values):
                facets.setdefault(names[key[0]], {})[labels[key]] = None
        record.facets = {name: list(values) for name, values in facets.items()}


def _count_values(products: Iterable[FacetValues]) -> Counter[tuple[str, str]]:
    return Counter(
        (name, value) for facets in products for name in facets for value in facets[name]
    )


@lru_cache(4096)
def _get_comparison_key(name: str, value: str) -> tuple[str, str]:
    text = unicodedata.normalize("NFKC", value).casefold().rstrip(".").replace("’", "'")
    text = re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", text)
    # Shopify exports metafield values as handles, such as `stainless-steel`.
    return ENGLISH_FACETS.get(name, name), re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text)
