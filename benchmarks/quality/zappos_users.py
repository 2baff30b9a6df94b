"""The simulated users of the Zappos benchmarks, as docs/figures.md defines them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import django

import shopsearch
from benchmarks.common.catalogs import read_rows
from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.facet_table import PATH_SEPARATOR
from shopsearch.core.simulation.first_turns import build_query_turn
from shopsearch.core.simulation.user import SimulatedUser

if TYPE_CHECKING:
    from shopsearch.training.user_simulator import UserSimulator

CALIBRATED_PICK_LAPSE_RATE, OVERLOOK_RATE = 0.08, 0.2
_KNOWN_FACETS = ("closure", "gender", "heel_height", "toe_style")


def open_shop() -> UserSimulator:
    """Set up Django on the example shop in SHOP_DATA."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "catalog.settings")
    django.setup()
    from shopsearch.training.user_simulator import UserSimulator

    return UserSimulator(shopsearch.get_index())


def read_facet_values(data: Path, catalog: Catalog) -> dict[int, dict[str, list[str]]]:
    """Return what a user knows of each shoe, by row. The last category is the most specific."""
    colors = {row["id"]: row["color"] for row in read_rows(data / "zappos/colors.csv")}
    values_by_row = {}
    for product in read_rows(data / "zappos/products.csv"):
        values = {name: product[name].split(";") for name in _KNOWN_FACETS if product[name]}
        category = product["product_type"]
        values["category"] = [category.partition(PATH_SEPARATOR)[0], category]
        values_by_row[catalog.get_row(product["id"]) or 0] = values | {
            "color": [colors[product["id"]]]
        }
    return values_by_row


def add_behavior(
    users: Sequence[SimulatedUser],
    facet_values: dict[int, dict[str, list[str]]],
    pick_lapse_rate: float,
) -> list[SimulatedUser]:
    """Make reference users answer facet prompts, overlook results and report those they saw."""
    return [
        replace(
            user,
            facet_values=facet_values[user.target],
            pick_lapse_rate=pick_lapse_rate,
            overlook_rate=OVERLOOK_RATE,
            reports_seen=True,
        )
        for user in users
    ]


def add_typed_query(user: SimulatedUser, encode_text: Callable[[str], Array]) -> SimulatedUser:
    """Start with the target's color and type, such as "black boots" or "red heels"."""
    department, _, subcategory = list(user.facet_values["category"])[-1].partition(PATH_SEPARATOR)
    product_type = subcategory.partition(" and ")[0] if department == "Shoes" else department
    text = f"{next(iter(user.facet_values['color']))} {product_type}".lower()
    return replace(user, first_turn=build_query_turn(text, encode_text))
