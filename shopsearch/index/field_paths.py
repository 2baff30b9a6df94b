"""Resolve field paths, such as `brand__name` or `images__file`, on models and instances."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.core.exceptions import FieldDoesNotExist, ObjectDoesNotExist
from django.db.models import Manager, Model, QuerySet


class Relation(NamedTuple):
    """A prefix of a field path that ends at a related model."""

    lookup: str  # Relative to the product model, for `filter`.
    accessor: str  # Relative to the product model, for `prefetch_related`.
    field: Any


def find_field(model: type[Model], name: str) -> Any:
    """Return the field or reverse relation whose query name or accessor is `name`, or None."""
    try:
        return model._meta.get_field(name)
    except FieldDoesNotExist:
        return next((r for r in model._meta.related_objects if r.accessor_name == name), None)


def iter_relations(model: type[Model], path: str) -> Iterator[Relation]:
    lookups, accessors = [], []
    for name in path.split("__"):
        field = find_field(model, name)
        if field is None or field.related_model is None:
            return
        lookups.append(field.name)
        accessors.append(_get_accessor_name(field))
        yield Relation("__".join(lookups), "__".join(accessors), field)
        model = field.related_model


def get_path_values(instance: Any, path: str, *, use_labels: bool = False) -> list[Any]:
    """Return the non-empty values of `path` on `instance`.

    A path segment is a field, a relation, a property, a method or a JSON key. With `use_labels`,
    a field that has choices yields its label.
    """
    values = [instance]
    for name in path.split("__"):
        values = [item for parent in values for item in _resolve_segment(parent, name, use_labels)]
    return values


def _resolve_segment(parent: Any, name: str, use_labels: bool) -> list[Any]:
    if isinstance(parent, dict):
        value = parent.get(name)
    else:
        field = find_field(type(parent), name) if isinstance(parent, Model) else None
        if use_labels and getattr(field, "choices", None):
            name = f"get_{name}_display"
        elif field is not None and field.auto_created:
            name = _get_accessor_name(field)
        try:
            value = getattr(parent, name)
        except ObjectDoesNotExist:
            return []
    if isinstance(value, Manager):
        value = value.all()
    elif callable(value):
        value = value()
    # `len` is tested first because `ordered` builds the query of a prefetched relation.
    if isinstance(value, QuerySet) and len(value) > 1 and not value.ordered:
        value = sorted(value, key=lambda row: row.pk)
    items = value if isinstance(value, list | tuple | QuerySet) else [value]
    return [item for item in items if item is not None and item != ""]


def _get_accessor_name(field: Any) -> str:
    return getattr(field, "accessor_name", None) or field.name
