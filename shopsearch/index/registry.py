"""The registry of the project's product indexes."""

from collections.abc import Callable

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model

from shopsearch.exceptions import UnknownIndexError
from shopsearch.index.base import ProductIndex

_indexes: dict[str, ProductIndex] = {}


def register[IndexClass: type[ProductIndex]](
    model: type[Model],
) -> Callable[[IndexClass], IndexClass]:
    """Make a model searchable: decorate a `ProductIndex` in an app's `product_search.py`."""
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise ImproperlyConfigured("register() takes a model class: @shopsearch.register(Product).")

    def register_class(index_class: IndexClass) -> IndexClass:
        if not issubclass(index_class, ProductIndex):
            raise ImproperlyConfigured(f"{index_class} must subclass shopsearch.ProductIndex.")
        index = index_class(model)
        if index.name in _indexes:
            raise ImproperlyConfigured(
                f'Two product indexes are named "{index.name}". Set name = "..." on one of them.'
            )
        _indexes[index.name] = index
        return index_class

    return register_class


def get_indexes() -> list[ProductIndex]:
    return list(_indexes.values())


def get_index(name: str | None = None) -> ProductIndex:
    """Return the index `name`, or the first registered index if `name` is empty."""
    if not _indexes:
        raise UnknownIndexError("No product index is registered. Add one to product_search.py.")
    if name and name not in _indexes:
        raise UnknownIndexError(f'There is no index "{name}". Choose from: {", ".join(_indexes)}.')
    return _indexes[name or next(iter(_indexes))]


def find_index(name: str) -> ProductIndex | None:
    """Return the index `name`, or None: a name in a URL or a row may no longer be registered."""
    return _indexes.get(name)
