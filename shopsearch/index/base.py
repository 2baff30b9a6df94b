"""The base class with which a shop declares its searchable products."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.db.models.fields.files import FieldFile
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext

from shopsearch.index.field_paths import Relation, find_field, get_path_values, iter_relations

_INDEXING_ONLY_OPTIONS = ("text_fields", "code_fields", "facet_fields", "number_fields")


class ProductIndex:
    """Set the `..._field` options that apply, and override `get_...` methods for computed values.

    A field may be a path, such as `brand__name` or `images__file`. Its related models are
    prefetched, and saving one of them reindexes the affected products.
    """

    name: str = ""
    id_field: str = "pk"
    title_field: str | None = None
    image_field: str | None = None
    group_field: str | None = None
    price_field: str | None = None
    stock_field: str | None = None
    text_fields: Sequence[str] = ()
    code_fields: Sequence[str] = ()
    facet_fields: Sequence[str] | Mapping[str, str] = ()
    number_fields: Sequence[str] | Mapping[str, str] = ()
    # Relations that the queryset or the methods read, beyond those in the fields above.
    related: Sequence[str] = ()
    currency: str = "USD"
    # Codes of the languages in which titles, text and value labels are also indexed.
    languages: Sequence[str] = ()
    # Names of the initial attributes.
    attributes: Sequence[Any] = ()

    def __init__(self, model: type[Model]) -> None:
        self.model = model
        self.name = self.name or type(self).__name__.lower()

    def get_queryset(self) -> QuerySet[Any]:
        """Return the searchable products, one row per variant."""
        return self.model._default_manager.all()

    def get_id(self, product: Any) -> str:
        return str(getattr(product, self.id_field))

    def get_title(self, product: Any) -> str:
        return (
            " ".join(_get_strings(product, [self.title_field]))
            if self.title_field
            else str(product)
        )

    def get_url(self, product: Any) -> str:
        return product.get_absolute_url() if hasattr(product, "get_absolute_url") else ""

    def get_images(self, product: Any) -> list[FieldFile]:
        """Return the product's image files, the primary image first."""
        files = get_path_values(product, self.image_field) if self.image_field else []
        return [file for file in files if file]

    def get_text(self, product: Any) -> str:
        return "\n".join(_get_strings(product, self.text_fields))

    def get_codes(self, product: Any) -> list[str]:
        """Return the SKUs and barcodes, which a query must match exactly."""
        return _get_strings(product, self.code_fields)

    def get_facets(self, product: Any) -> Mapping[str, Any]:
        """Return a value or a list of values by facet name."""
        paths = _key_by_name(self.facet_fields).items()
        return {name: _get_strings(product, [path]) for name, path in paths}

    def get_facet_label(self, name: str) -> str:
        """Return the heading of facet `name` in the active language."""
        return str(capfirst(gettext(name.replace("_", " "))))

    def get_value_label(self, name: str, value: str) -> str:
        """Return the display text of `value` of facet `name` in the active language."""
        return value

    def get_numbers(self, product: Any) -> Mapping[str, Any]:
        """Return the numeric attributes that shoppers can compare, by name."""
        paths = _key_by_name(self.number_fields).items()
        return {name: value for name, path in paths for value in get_path_values(product, path)[:1]}

    def get_group(self, product: Any) -> object:
        """Return the variant group, or None. Each group appears once in the results."""
        if not self.group_field:
            return self.get_id(product)
        if groups := get_path_values(product, self.group_field):
            return groups[0]
        field = find_field(self.model, self.group_field)
        if field and field.related_model and issubclass(self.model, field.related_model):
            return product.pk  # A parent product belongs to its children's group.
        return None

    def get_group_key(self, product: Any) -> str:
        group = self.get_group(product)
        if group is None or group == "":
            return f"product:{self.get_id(product)}"
        return str(getattr(group, "pk", group))

    def get_price(self, product: Any) -> Decimal | None:
        """Return the lowest value of `price_field`."""
        prices = get_path_values(product, self.price_field) if self.price_field else []
        return min((Decimal(str(getattr(p, "amount", p))) for p in prices), default=None)

    def get_in_stock(self, product: Any) -> bool:
        """Return whether any value of `stock_field` is positive, or there is no value."""
        levels = get_path_values(product, self.stock_field) if self.stock_field else []
        return not levels or any(level > 0 for level in levels)

    def get_attributes(self) -> Sequence[Any]:
        return self.attributes

    def get_scopes(self) -> Sequence[str]:
        """Return the scope names: sites, tenants, currencies or customer groups."""
        return [""]

    def get_scope(self, request: HttpRequest) -> str:
        return ""

    def get_scope_queryset(self, scope: str) -> QuerySet[Any]:
        """Return the subset of `get_queryset()` that is visible in `scope`."""
        return self.get_queryset()

    def get_scope_price(self, product: Any, scope: str) -> Decimal | None:
        return self.get_price(product)

    def get_scope_in_stock(self, product: Any, scope: str) -> bool:
        return self.get_in_stock(product)

    def get_currency(self, scope: str) -> str:
        return self.currency

    def get_price_currency(self, product: Any, scope: str) -> str:
        """Override for products priced in another currency. Filters do not convert amounts."""
        return self.get_currency(scope)

    def get_visible_products(self, ids: Iterable[str], scope: str = "") -> dict[str, Any]:
        """Return the products among `ids` that are currently visible in `scope`, by ID."""
        return self.get_products_by_id(self.get_scope_queryset(scope), ids)

    def get_existing_products(self, ids: Iterable[str]) -> dict[str, Any]:
        """Return the products among `ids` by ID, including those outside `get_queryset()`."""
        ids = set(ids)
        # `get_queryset()` is tried first because `get_title` may read its annotations.
        products = self.get_products_by_id(self.get_queryset(), ids)
        return products | self.get_products_by_id(
            self.model._base_manager.all(), ids - products.keys()
        )

    def get_products_by_id(self, queryset: QuerySet[Any], ids: Iterable[str]) -> dict[str, Any]:
        requested_ids = set(ids)
        meta = self.model._meta
        field = meta.pk if self.id_field == "pk" else find_field(self.model, self.id_field)
        keys = [key for id in requested_ids if (key := _parse_key(field, id)) is not None]
        products = self.prefetched(queryset.filter(**{f"{self.id_field}__in": keys}))
        return {
            id: product for product in products if (id := self.get_id(product)) in requested_ids
        }

    def prefetched(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Prefetch the relations needed to display a product. Extend it to add prefetches."""
        relations = self.get_relations(exclude=_INDEXING_ONLY_OPTIONS)
        return queryset.prefetch_related(*(relation.accessor for relation in relations))

    def get_field_paths(self) -> list[tuple[str, str]]:
        """Return `(option name, path)` for every declared field path."""
        options = ("title_field", "image_field", "group_field", "price_field", "stock_field")
        paths = [(option, path) for option in options if (path := getattr(self, option))]
        for option in (*_INDEXING_ONLY_OPTIONS, "related"):
            value = getattr(self, option)
            paths += [(option, p) for p in (value.values() if isinstance(value, dict) else value)]
        return paths

    def get_relations(self, exclude: Sequence[str] = ()) -> list[Relation]:
        """Return the distinct relations on the field paths of all options not in `exclude`."""
        relations = {
            relation.lookup: relation
            for option, path in self.get_field_paths()
            if isinstance(path, str) and option not in exclude
            for relation in iter_relations(self.model, path)
        }
        return list(relations.values())


def _get_strings(product: Any, paths: Iterable[str]) -> list[str]:
    return [
        str(value) for path in paths for value in get_path_values(product, path, use_labels=True)
    ]


def _key_by_name(paths: Sequence[str] | Mapping[str, str]) -> Mapping[str, str]:
    """Return `paths` by default name: `brand` for `brand__name`, `color` for `style__color`."""
    if isinstance(paths, Mapping):
        return paths
    return {p.removesuffix("__name").removesuffix("__title").split("__")[-1]: p for p in paths}


def _parse_key(field: Any, id: str) -> Any:
    """Convert `id` to a value of `field`, or return None if the column cannot store it."""
    try:
        id.encode()  # Raises for lone surrogates, which JSON allows and databases do not.
        key = field.to_python(id)
    except ValidationError, ValueError:
        return None
    return None if "\0" in id or (isinstance(key, int) and abs(key) >= 2**63) else key
