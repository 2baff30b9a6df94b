"""Oscar's category tree as the values of a facet."""

from collections.abc import Iterable, Mapping
from typing import Any

from oscar.core.loading import get_model

Category = get_model("catalogue", "Category")

FACET_NAME = "category"


def load_public_names() -> dict[str, str]:
    """Return names by tree path. `ancestors_are_public` is unusable: a move leaves it stale."""
    return dict(Category.objects.filter(is_public=True).order_by().values_list("path", "name"))


def build_facet_values(categories: Iterable[Any], names: Mapping[str, str]) -> list[str]:
    """Include ancestors (`Shoes` for `Shoes > Boots`), so that a filter matches descendants."""
    values: set[str] = set()
    for category in categories:
        path_lengths = range(Category.steplen, len(category.path) + 1, Category.steplen)
        paths = [category.path[:length] for length in path_lengths]
        if all(path in names for path in paths):
            parts = [names[path].strip() for path in paths]
            values.update(" > ".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return sorted(values)


def format_facet_value(category: Any) -> str:
    return " > ".join(node.name.strip() for node in category.get_ancestors_and_self())
