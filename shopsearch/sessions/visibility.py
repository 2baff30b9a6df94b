"""The products that are visible in one scope during one request."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import batched
from typing import Any

from shopsearch import presentation
from shopsearch.annotation.loaders import get_attribute_labels
from shopsearch.core.index.filtered_set import FilteredSet, filter_products
from shopsearch.core.index.filtering import Filter
from shopsearch.images.thumbnails import get_thumbnail_urls
from shopsearch.index import ProductIndex
from shopsearch.models import Change, IndexedProduct
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.sessions.prices import serialize_price
from shopsearch.sessions.types import Json, UrlBuilder

QUERY_BATCH_SIZE = 10_000
MAX_PENDING_CHANGES = 2000


class VisibleProducts:
    """Validates indexed product IDs against `index.get_scope_queryset(scope)`.

    The snapshot can be stale, so IDs absent from the queryset are added to `unavailable_ids`.
    """

    def __init__(self, index: ProductIndex, scope: str) -> None:
        self.index, self.scope = index, scope
        self.catalog = get_catalog(index)
        self.get_row = cache(self.catalog.get_row)
        self.currency = index.get_currency(scope)
        self.unavailable_ids: set[str] = set()
        self._available_ids: set[str] = set()
        self._products: dict[str, Any] = {}
        self._image_paths: dict[Any, str | None] = {}  # By primary key.
        # Excludes just-hidden products from the counts too, before the index is updated.
        self.check_availability(_get_changed_ids(index))

    @cached_property
    def attribute_labels(self) -> dict[str, tuple[str, str]]:
        """The (more, less) labels of each searchable attribute."""
        return {key: self.get_comparatives(key) for key in self.catalog.attributes}

    def get_comparatives(self, key: str) -> tuple[str, str]:
        """Return the (more, less) labels of attribute `key`, even if it was deleted."""
        return self._stored_labels.get(key, (f"+ {key}", f"− {key}"))

    @cached_property
    def _stored_labels(self) -> Mapping[str, tuple[str, str]]:
        return get_attribute_labels(self.index)

    def apply_filter(self, hidden_ids: frozenset[str], filter: Filter | None = None) -> FilteredSet:
        excluded_ids = hidden_ids | self.unavailable_ids if self.unavailable_ids else hidden_ids
        return filter_products(self.catalog, self.scope, filter or Filter(), excluded_ids)

    def load_products(self, ids: Iterable[str]) -> None:
        if new_ids := set(ids) - self._products.keys() - self.unavailable_ids:
            products = presentation.load_products(self.index, new_ids, self.scope)
            self._products.update(products)
            self.unavailable_ids.update(new_ids - products.keys())

    def check_availability(self, ids: Iterable[str]) -> None:
        """Update `unavailable_ids` for `ids` without loading the model instances."""
        new_ids = set(ids) - self._products.keys() - self._available_ids - self.unavailable_ids
        field = self.index.id_field
        for batch in batched(new_ids, QUERY_BATCH_SIZE, strict=False):
            rows = self.index.get_scope_queryset(self.scope).filter(**{f"{field}__in": batch})
            existing_ids = rows.prefetch_related(None).order_by().values_list(field, flat=True)
            self._available_ids.update(map(str, existing_ids))
            self.unavailable_ids.update(set(batch) - self._available_ids)

    def get_visible_ids(self, ids: Sequence[str], hidden_ids: frozenset[str]) -> list[str]:
        """Return the `ids` that are indexed, available and not in `hidden_ids`."""
        indexed_ids = [id for id in ids if id not in hidden_ids and self.get_row(id) is not None]
        self.check_availability(indexed_ids)
        return [id for id in indexed_ids if id not in self.unavailable_ids]

    def get_product(self, id: str | None, hidden_ids: frozenset[str] = frozenset()) -> Any | None:
        """Return the model instance, or None if `id` is not indexed, unavailable or hidden."""
        if id is None or id in hidden_ids or self.get_row(id) is None:
            return None
        self.load_products([id])
        return self._products.get(id)

    def find_filter_mismatches(self, ids: Sequence[str], filter: Filter) -> set[str]:
        """Return the `ids` whose price or stock in the database fails `filter`."""
        if not filter:
            return set()
        self.load_products(ids)
        return {id for id in set(ids) - self.unavailable_ids if not self._passes_filter(id, filter)}

    def _passes_filter(self, id: str, filter: Filter) -> bool:
        product = self._products[id]
        if not presentation.is_in_stock(self.index, product, self.scope):
            return False
        if filter.min_price is None and filter.max_price is None:
            return True
        price = presentation.get_price(self.index, product, self.scope)
        return (
            price is not None
            and (filter.min_price is None or float(price[0]) >= float(filter.min_price))
            and (filter.max_price is None or float(price[0]) <= float(filter.max_price))
        )

    def serialize_product(self, id: str, build_url: UrlBuilder) -> Json:
        """Return the API representation of a loaded product."""
        product = self._products[id]
        url, image_path = presentation.get_url(self.index, product), self.get_image_path(product)
        price = presentation.get_price(self.index, product, self.scope)
        return {
            "id": id,
            "group": self.catalog.get_group_key(id),
            "title": presentation.get_title(self.index, product),
            "url": build_url(url) if url else None,
            "image": build_url(image_path) if image_path else None,
            "price": serialize_price(*price) if price else None,
        }

    def load_image_paths(self, ids: Iterable[str]) -> None:
        """Build the thumbnail URLs of the loaded products `ids` only, in one query."""
        self._image_paths |= get_thumbnail_urls(self.index, [self._products[id] for id in ids])

    def get_image_path(self, product: Any) -> str | None:
        if product.pk not in self._image_paths:  # One query for all loaded products.
            products = [p for p in self._products.values() if p.pk not in self._image_paths]
            self._image_paths |= get_thumbnail_urls(self.index, [product, *products])
        return self._image_paths[product.pk] or None


def _get_changed_ids(index: ProductIndex) -> list[str]:
    """Return the IDs of the products with the most recent unindexed changes."""
    changes = Change.objects.filter(index=index.name).order_by("-high_priority", "-id")
    keys = list(changes.values_list("key", flat=True)[:MAX_PENDING_CHANGES])
    if not keys or index.id_field == "pk":
        return keys
    rows = IndexedProduct.objects.filter(index=index.name, key__in=keys)
    return [document["id"] for document in rows.values_list("document", flat=True) if document]
