"""The variant selectors of a product page."""

import re
from collections import defaultdict
from dataclasses import dataclass

from catalog.models import Product

LETTER_SIZES = [
    *("xxs", "xs", "x-small", "s", "small", "m", "medium", "l", "large"),
    *("xl", "x-large", "xxl", "2xl", "3xl", "4xl"),
]


@dataclass(frozen=True)
class VariantChoices:
    appearances: list[Product]  # Per primary image, the variant most similar to the current one.
    heading: str  # The facets that differ within the current appearance, such as "size".
    options: list[tuple[str, Product]]


def get_variant_choices(product: Product, variants: list[Product]) -> VariantChoices:
    by_image = defaultdict(list)
    for variant in variants:
        by_image[_get_primary_image_name(variant)].append(variant)

    def get_similarity_key(other: Product) -> tuple[bool, bool, int]:
        match_count = sum(other.facets.get(name) == v for name, v in product.facets.items())
        return other == product, other.in_stock, match_count

    siblings = by_image[_get_primary_image_name(product)]
    facet_names = sorted({name for variant in siblings for name in variant.facets})
    varying_names = [n for n in facet_names if len({str(v.facets.get(n)) for v in siblings}) > 1]
    options = [
        (" / ".join(value for name in varying_names for value in v.facets.get(name, ())) or v.id, v)
        for v in siblings
    ]
    return VariantChoices(
        appearances=[max(group, key=get_similarity_key) for group in by_image.values()],
        heading=" / ".join(varying_names),
        options=sorted(options, key=lambda option: _get_size_sort_key(option[0])),
    )


def _get_primary_image_name(product: Product) -> str | None:
    return next((photo.image.name for photo in product.photos.all()), None)


def _get_size_sort_key(label: str) -> list[tuple[float, str]]:
    return [
        (LETTER_SIZES.index(token), "")
        if token in LETTER_SIZES
        else (float(token), "")
        if token[0].isdecimal()
        else (0, token)
        for token in re.findall(r"[234]xl\b|\d+(?:\.\d+)?|[^\W\d][\w-]*", label.lower())
    ]
