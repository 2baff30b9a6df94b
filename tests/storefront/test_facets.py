import pytest

import shopsearch
from shopsearch.storefront.facets import build_facet_fields


def get_listed_values(values, selected=()):
    counts = [{"value": value, "count": 1} for value in values]
    state = {"facets": {"f": counts}, "filter": {"facets": {"f": selected}}}
    return [
        choice["value"]
        for choice in build_facet_fields(shopsearch.get_index(), state)[0]["choices"]
    ]


@pytest.mark.parametrize(
    "expected", [["9", "9.5", "10"], ["XS", "S", "M", "L", "One size"], ["aqua", "Black"]]
)
def test_short_list_is_in_natural_order(expected):
    assert get_listed_values(reversed(expected)) == expected


def test_long_list_starts_with_selected_values_even_with_a_zero_count():
    brands = [f"Brand {number}" for number in range(40, 0, -1)]
    assert get_listed_values(brands, ["Missing"]) == ["Missing", *brands]
