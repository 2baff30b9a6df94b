"""Parse, merge and label filters, and split them into individually removable parts."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from shopsearch.core.index.facet_table import PATH_SEPARATOR
from shopsearch.core.index.filtering import COLOR_FACET, Filter
from shopsearch.index import ProductIndex
from shopsearch.sessions.prices import format_price
from shopsearch.sessions.visibility import VisibleProducts

CATEGORY_FACET_NAMES = frozenset(["category", "categories", "product_type", "type"])
LABEL_SEPARATOR = " › "  # `PATH_SEPARATOR` as it is displayed

# Facet names whose translations are bundled.
COMMON_FACETS = (
    gettext_noop("brand"),
    gettext_noop("category"),
    gettext_noop("collection"),
    gettext_noop("color"),
    gettext_noop("colour"),
    gettext_noop("gender"),
    gettext_noop("material"),
    gettext_noop("size"),
)

_COLOR_LABELS = {
    "black": gettext_lazy("Black"),
    "white": gettext_lazy("White"),
    "gray": gettext_lazy("Grey"),
    "beige": gettext_lazy("Beige"),
    "brown": gettext_lazy("Brown"),
    "red": gettext_lazy("Red"),
    "pink": gettext_lazy("Pink"),
    "orange": gettext_lazy("Orange"),
    "yellow": gettext_lazy("Yellow"),
    "green": gettext_lazy("Green"),
    "blue": gettext_lazy("Blue"),
    "purple": gettext_lazy("Purple"),
}


@dataclass(frozen=True)
class FilterPart:
    chip_id: str
    label: str
    # Deferred: building the remaining filter for each of n values would cost O(n²).
    build_remainder: Callable[[], Filter]


def parse_filter(data: Mapping[str, Any]) -> Filter:
    sorted_facets = sorted((data.get("facets") or {}).items())
    facets = {name: list(dict.fromkeys(values)) for name, values in sorted_facets if values}
    return Filter(facets, data.get("min_price"), data.get("max_price"))


def serialize_filter(filter: Filter) -> dict[str, Any]:
    facets = {name: list(values) for name, values in filter.facets.items()}
    return {"facets": facets, "min_price": filter.min_price, "max_price": filter.max_price}


def merge_filters(filter: Filter, update: Filter) -> Filter:
    """Override `filter` with the fields set in `update`, dropping a contradictory price bound."""
    min_price = filter.min_price if update.min_price is None else update.min_price
    max_price = filter.max_price if update.max_price is None else update.max_price
    if min_price is not None and max_price is not None and min_price > max_price:
        min_price, max_price = update.min_price, update.max_price
    facets = {**filter.facets, **update.facets}
    return parse_filter({"facets": facets, "min_price": min_price, "max_price": max_price})


def get_facet_label(index: ProductIndex, name: str) -> str:
    return str(index.get_facet_label(name))


def get_value_label(index: ProductIndex, name: str, value: str) -> str:
    """Return the index's label for a facet value. The names of derived colors are translated."""
    label = str(index.get_value_label(name, value))
    if name == COLOR_FACET and label in _COLOR_LABELS:
        return str(_COLOR_LABELS[label])
    return label.replace(PATH_SEPARATOR, LABEL_SEPARATOR)


def get_filter_parts(
    filter: Filter, products: VisibleProducts, max_values: int | None = None
) -> list[FilterPart]:
    """Return a part for each of the first `max_values` facet values, and each price bound."""
    pairs = ((name, value) for name, values in filter.facets.items() for value in values)
    parts = [
        _build_facet_part(products.index, filter, name, [value])
        for name, value in islice(pairs, max_values)
    ]
    return parts + _build_price_parts(filter, products.currency)


def get_conditions(filter: Filter, products: VisibleProducts) -> list[FilterPart]:
    """Return a part for each conjunct of `filter`: a facet with all its values, or a bound."""
    parts = [
        _build_facet_part(products.index, filter, name, [*values])
        for name, values in filter.facets.items()
    ]
    return parts + _build_price_parts(filter, products.currency)


def build_all_filters_part() -> FilterPart:
    return FilterPart("filters", _("All filters"), Filter)


def _build_facet_part(
    index: ProductIndex, filter: Filter, name: str, values: list[str]
) -> FilterPart:
    def build_remainder() -> Filter:
        remaining_values = [value for value in filter.facets[name] if value not in values]
        facets = {**filter.facets, name: remaining_values}
        return parse_filter({**serialize_filter(filter), "facets": facets})

    chip_id = "f" + blake2b(json.dumps([name, values]).encode(), digest_size=8).hexdigest()
    labels = ", ".join(get_value_label(index, name, value) for value in values)
    return FilterPart(chip_id, f"{get_facet_label(index, name)}: {labels}", build_remainder)


def _build_price_parts(filter: Filter, currency: str) -> list[FilterPart]:
    parts = []
    if filter.min_price is not None:
        label = _("From %(price)s") % {"price": format_price(filter.min_price, currency)}
        parts.append(FilterPart("min_price", label, partial(replace, filter, min_price=None)))
    if filter.max_price is not None:
        label = _("Up to %(price)s") % {"price": format_price(filter.max_price, currency)}
        parts.append(FilterPart("max_price", label, partial(replace, filter, max_price=None)))
    return parts
