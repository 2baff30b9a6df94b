"""Checks of the shop's index classes."""

import inspect
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from django.core import checks
from django.db import DatabaseError, models

from shopsearch.index import ProductIndex, get_indexes
from shopsearch.index.field_paths import find_field

Violation = tuple[str, str, str]  # (check ID, message, hint)

_OPTIONS = list(ProductIndex.__annotations__)
_METHODS = [name for name in vars(ProductIndex) if name.startswith("get_")]
_NUMERIC_FIELDS = (
    models.DecimalField,
    models.FloatField,
    models.IntegerField,
    models.GeneratedField,
)
_FIELD_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "image_field": ((models.FileField,), "an ImageField or a FileField"),
    "price_field": (_NUMERIC_FIELDS, "a number"),
    "stock_field": ((*_NUMERIC_FIELDS, models.BooleanField), "a number or a boolean"),
    "number_fields": (_NUMERIC_FIELDS, "a number"),
}


@checks.register("shopsearch")
def check_indexes(**kwargs: Any) -> list[checks.CheckMessage]:
    if not get_indexes():
        hint = "In an app's product_search.py, put @shopsearch.register(Product) on a ProductIndex."
        return [checks.Warning("No product index is registered.", hint, id="shopsearch.W010")]
    return [message for index in get_indexes() for message in check_index(index)]


def check_index(index: ProductIndex) -> list[checks.CheckMessage]:
    violations = list(_check_option_types(index))
    if not violations:  # The remaining checks require options of the correct types.
        violations += [*_check_field_paths(index), *_check_id_field(index), *_check_methods(index)]
        violations += [*_check_scopes(index), *_check_queryset(index)]
    path = f"{type(index).__module__}.{type(index).__name__}"
    return [
        (checks.Error if id[0] == "E" else checks.Warning)(message, hint, path, f"shopsearch.{id}")
        for id, message, hint in violations
    ]


def _check_option_types(index: ProductIndex) -> Iterator[Violation]:
    if not re.fullmatch(r"[\w-]{1,64}", index.name, re.ASCII):
        yield "E011", f"The name {index.name!r} cannot be used in URLs.", 'Write name = "products".'
    for option in _OPTIONS:
        value = getattr(index, option)
        if option.endswith("_field") and not isinstance(value, str | None):
            yield "E012", f"{option} must be a single field path.", f'Write {option} = "name".'
        elif option.endswith("_fields") or option in ("related", "attributes"):
            if isinstance(value, str):
                yield "E012", f"{option} must be a list.", f'Write {option} = ["{value}"].'
            elif not isinstance(value, list | tuple | dict):
                yield "E012", f"{option} must be a list.", f'Write {option} = ["name"].'


def _check_field_paths(index: ProductIndex) -> Iterator[Violation]:
    if not index.image_field and not _is_overridden(index, "get_images"):
        hint = f"Write image_field = {_suggest_image_path(index.model)!r}, or override get_images."
        yield "E013", "The index has neither image_field nor get_images.", hint
    for option, path in index.get_field_paths():
        model: Any = index.model
        field = None
        for name in str(path).split("__"):
            if model is None:
                break
            field = find_field(model, name)
            if field is None and not hasattr(model, name):
                names = [other.name for other in model._meta.get_fields()]
                suggestions = get_close_matches(name, names, 1) or names
                if model is not index.model or name not in _get_annotations(index):
                    yield (
                        "E014",
                        f'{option} includes "{path}", but {model.__name__} has no "{name}".',
                        f"Write {' or '.join(map(repr, suggestions))}, or define a property.",
                    )
            model = field.related_model if field else None
        if field is None or isinstance(field, models.JSONField):
            continue
        if option in _FIELD_TYPES and not isinstance(field, _FIELD_TYPES[option][0]):
            hint = f"Refer to {_FIELD_TYPES[option][1]}, or override the get_... method."
            if option == "image_field":
                hint = f"Write image_field = {_suggest_image_path(index.model)!r}."
            yield "E015", f'"{path}" in {option} is not {_FIELD_TYPES[option][1]}.', hint
        elif option == "related" and not field.is_relation:
            hint = 'Refer to a relation, as in related = ["parent"].'
            yield "E015", f'"{path}" in related is not a relation.', hint


def _check_id_field(index: ProductIndex) -> Iterator[Violation]:
    if isinstance(index.model._meta.pk, models.CompositePrimaryKey):
        message = f"{index.model.__name__} has a composite primary key."
        yield "E016", message, "Register a model whose primary key is a single column."
    if index.id_field != "pk":
        field = find_field(index.model, index.id_field)
        if field is None or field.is_relation or not field.unique or field.null:
            message = f'id_field "{index.id_field}" is not a unique, non-null column.'
            yield "E016", message, "Set unique=True and null=False, or list it in code_fields."
    if _is_overridden(index, "get_id") and not _is_overridden(index, "get_products_by_id"):
        message = "get_id is overridden, so products cannot be queried by ID."
        yield "E016", message, 'Remove get_id, and write id_field = "sku".'


def _check_methods(index: ProductIndex) -> Iterator[Violation]:
    for name in _METHODS:
        parameters = list(inspect.signature(getattr(ProductIndex, name)).parameters)
        try:
            inspect.signature(getattr(index, name)).bind(*parameters[1:])
        except TypeError:
            hint = f"Write def {name}({', '.join(parameters)})."
            yield "E017", f"{name} has an incompatible signature.", hint
    if _is_overridden(index, "get_scopes") != _is_overridden(index, "get_scope"):
        hint = "Write both get_scopes(self) and get_scope(self, request)."
        yield "E018", "Only one of get_scopes and get_scope is overridden.", hint
    known_names = [*_OPTIONS, *_METHODS]
    for name in vars(type(index)).keys() - set(known_names):
        if suggestions := get_close_matches(name, known_names, 1, cutoff=0.88):
            yield "W019", f"{name} is not used by shopsearch.", f"Write {suggestions[0]}."


def _check_scopes(index: ProductIndex) -> Iterator[Violation]:
    try:
        scopes = index.get_scopes()
        are_strings = not isinstance(scopes, str) and all(isinstance(s, str) for s in scopes)
    except Exception:  # It may query tables that are not migrated yet.
        return
    if not are_strings:
        hint = "Return a list of strings, as in [str(site.pk) for site in sites]."
        yield "E018", "Scopes must be strings, in get_scopes and in get_scope.", hint


def _is_overridden(index: ProductIndex, method: str) -> bool:
    return getattr(type(index), method) is not getattr(ProductIndex, method)


def _get_annotations(index: ProductIndex) -> Collection[str]:
    try:
        return index.get_queryset().query.annotations
    except Exception:  # Reported by _check_queryset, or its tables are not migrated yet.
        return ()


def _check_queryset(index: ProductIndex) -> Iterator[Violation]:
    hint = f"Write def get_queryset(self): return {index.model.__name__}.objects.filter(...)."
    try:
        queryset = index.get_queryset()
    except DatabaseError:  # It queries tables that are not migrated yet.
        return
    except Exception as error:
        yield "E023", f"get_queryset raised {error!r}.", hint
        return
    is_model_queryset = isinstance(queryset, models.QuerySet) and (
        queryset.model._meta.concrete_model is index.model._meta.concrete_model
    )
    if (
        not is_model_queryset
        or queryset.query.is_sliced
        or queryset.query.combinator
        or queryset.query.values_select
    ):
        message = f"get_queryset must return a filterable QuerySet of {index.model.__name__}."
        yield "E023", message, hint
    elif undeclared := _get_joined_paths(queryset) - {
        relation.lookup for relation in index.get_relations()
    }:
        message = (
            f"get_queryset depends on {min(undeclared)}. Saving it does not update the index, "
            "so hidden products remain in counts and filters until the next scan."
        )
        yield "W026", message, f"Write related = {sorted({*index.related, *undeclared})}."


def _get_joined_paths(queryset: models.QuerySet[Any]) -> set[str]:
    """Return the lookup paths that `queryset` joins, except through tables and parent links."""
    query, paths = queryset.query, {}
    for alias, join in query.alias_map.items():
        field = getattr(join, "join_field", None)
        if field is None:
            paths[alias] = ""
        elif join.parent_alias in paths and not field.name.endswith("+"):
            segment = "" if getattr(field.remote_field, "parent_link", False) else field.name
            paths[alias] = "__".join(filter(None, [paths[join.parent_alias], segment]))
    return {path for alias, path in paths.items() if path and query.alias_refcount[alias]}


def _suggest_image_path(model: type[models.Model]) -> str:
    """Return the path of the first file field on `model` or on a model that references it."""
    related_models = [(f"{r.name}__", r.related_model) for r in model._meta.related_objects]
    paths = (
        prefix + field.name
        for prefix, candidate in [("", model), *related_models]
        for field in candidate._meta.fields
        if isinstance(field, models.FileField)
    )
    return next(paths, "photo")
