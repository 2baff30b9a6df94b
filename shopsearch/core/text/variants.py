"""Choose the variant to display for a query that names a color."""

from collections.abc import Container, Sequence

import numpy as np

from shopsearch.core.index.catalog import COLOR_FACET_NAMES
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.text.colors import normalize_colors


def select_named_variants(
    filtered_set: FilteredSet,
    product_ids: Sequence[str],
    text: str,
    fixed_ids: Container[str],
    *,
    keeps_price: bool,
) -> list[str]:
    """Replace each product by a variant of its appearance in a color that `text` names, if any.

    Variants with their own images are ranked separately, so they need no replacement.
    `fixed_ids` are never replaced. If `keeps_price`, a variant with another price is not chosen.
    """
    if not text:
        return list(product_ids)
    catalog, colors = filtered_set.catalog, normalize_colors(text)
    words = f" {' '.join(text.casefold().split())} "

    def is_named(name: str, value: str) -> bool:
        return name.casefold() in COLOR_FACET_NAMES and (
            f" {value.strip().casefold()} " in words
            or bool(colors and colors & normalize_colors(value))
        )

    def find_value_ids() -> list[list[int]]:
        pair_lists = (facets.pairs for facets in catalog.segment_facets)
        return [[i for i, pair in enumerate(pairs) if is_named(*pair)] for pairs in pair_lists]

    value_ids = catalog.cache.get_or_compute(("named colors", words), find_value_ids)

    def select_variant(product_id: str) -> str:
        location, row = catalog.locate_product(product_id), catalog.get_row(product_id)
        if location is None or row is None or product_id in fixed_ids:
            return product_id
        index, documents = catalog.get_appearance_documents(row)
        result, facets = filtered_set.segment_results[index], catalog.segment_facets[index]
        documents = documents[result.document_mask[documents]]
        if keeps_price:
            documents = documents[result.prices[documents] == result.prices[location[1]]]
        named_ids = set(value_ids[index])
        named = [
            document
            for document in documents.tolist()
            if named_ids.intersection(
                facets.value_ids[slice(*facets.starts[document:][:2])].tolist()
            )
        ]
        if not named or location[1] in named:
            return product_id
        best = named[np.lexsort((result.prices[named], ~result.in_stock[named]))[0]]
        return result.segment.product_ids[best]

    return list(map(select_variant, product_ids) if any(value_ids) else product_ids)
