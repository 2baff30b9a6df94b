"""Build the facet fields of the filter form."""

import re
from collections.abc import Mapping
from typing import Any

from shopsearch.index import ProductIndex
from shopsearch.sessions.filters import get_facet_label, get_value_label
from shopsearch.sessions.turn_types.filter import FACET_PREFIX

# A longer list stays in frequency order and gets a search input.
MAX_SORTED_VALUES = 30
_SIZE_RANKS = {size: rank for rank, size in enumerate(["xxs", "xs", "s", "m", "l", "xl", "xxl"])}


def build_facet_fields(index: ProductIndex, state: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Selected values are listed even with a count of 0, so that they can be deselected."""
    facets = []
    selected_by_name = state["filter"]["facets"]
    for name in {**state["facets"], **selected_by_name}:
        selected = selected_by_name.get(name, [])
        counts = {choice["value"]: choice["count"] for choice in state["facets"].get(name, [])}
        values = list(dict.fromkeys([*selected, *counts]))
        is_searchable = len(values) > MAX_SORTED_VALUES
        labels = {value: get_value_label(index, name, value) for value in values}
        if not is_searchable:
            values.sort(key=lambda value: get_natural_sort_key(labels[value]))
        choices = [
            {
                "value": value,
                "label": labels[value],
                "count": counts.get(value, 0),
                "is_selected": value in selected,
            }
            for value in values
        ]
        if choices:
            facets.append(
                {
                    "field": FACET_PREFIX + name,
                    "label": get_facet_label(index, name),
                    "choices": choices,
                    "selected_values": selected,
                    "is_searchable": is_searchable,
                }
            )
    return facets


def get_natural_sort_key(value: str) -> tuple[int, list[float | str]]:
    """Return a key that sorts S before M, and 9.5 before 10."""
    parts = re.split(r"(\d+(?:\.\d+)?)", value.casefold())
    return (
        _SIZE_RANKS.get(value.casefold(), len(_SIZE_RANKS)),
        [float(part) if index % 2 else part for index, part in enumerate(parts)],
    )
