"""Call the index methods that present a product, isolating each product's exceptions.

A method that raises is replaced by a fallback value. The exception is stored in
`IndexedProduct.error` for the status page; `document` stays set, so the product is searchable.
"""

import logging
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from celery.exceptions import SoftTimeLimitExceeded
from django import db
from django.db.models.fields.files import FieldFile

from shopsearch.index import ProductIndex
from shopsearch.models import IndexedProduct

logger = logging.getLogger(__name__)


def get_title(index: ProductIndex, product: Any) -> str:
    """Return the product's title, or its indexed title if `index.get_title` raises."""
    title = call_guarded(index, product.pk, "get_title", lambda: str(index.get_title(product)))
    if title is not None:
        return title
    row = IndexedProduct.objects.filter(index=index.name, key=str(product.pk)).first()
    return str(row.document["title"]) if row and row.document else str(product.pk)


def get_url(index: ProductIndex, product: Any) -> str | None:
    def read_url() -> str:
        url = str(index.get_url(product) or "")
        urlsplit(url)  # Raises the ValueError that `build_absolute_uri` would.
        return url

    return call_guarded(index, product.pk, "get_url", read_url) or None


def get_primary_image(index: ProductIndex, product: Any) -> FieldFile | None:
    return call_guarded(
        index, product.pk, "get_images", lambda: next(filter(None, index.get_images(product)), None)
    )


def get_price(index: ProductIndex, product: Any, scope: str) -> tuple[Decimal, str] | None:
    """Return `(amount, currency)`, or None if the product has no finite price in `scope`."""

    def read_amount() -> Decimal | None:
        price = index.get_scope_price(product, scope)
        return None if price is None else Decimal(str(price))

    amount = call_guarded(index, product.pk, "get_scope_price", read_amount)
    if amount is None or not amount.is_finite():
        return None
    currency = call_guarded(
        index,
        product.pk,
        "get_price_currency",
        lambda: str(index.get_price_currency(product, scope)),
    )
    return None if currency is None else (amount, currency)


def is_in_stock(index: ProductIndex, product: Any, scope: str) -> bool:
    in_stock = call_guarded(
        index, product.pk, "get_scope_in_stock", lambda: index.get_scope_in_stock(product, scope)
    )
    return bool(in_stock)


def load_products(index: ProductIndex, ids: Collection[str], scope: str) -> dict[str, Any]:
    """Return `index.get_visible_products(ids, scope)`, omitting products for which it raises."""
    try:
        return index.get_visible_products(ids, scope)
    except db.Error, SoftTimeLimitExceeded:
        raise
    except Exception:
        index.get_visible_products([], scope)  # Raises again unless the cause is one product.
    products: dict[str, Any] = {}
    rows = index.get_scope_queryset(scope).filter(**{f"{index.id_field}__in": ids})
    for pk, id in rows.prefetch_related(None).values_list("pk", index.id_field):
        load_product = partial(index.get_visible_products, [str(id)], scope)
        products |= call_guarded(index, pk, "get_id", load_product) or {}
    return products


def call_guarded[T](
    index: ProductIndex, pk: object, method_name: str, call: Callable[[], T]
) -> T | None:
    """Return `call()`. If it raises, record the exception for product `pk` and return None."""
    try:
        return call()
    except db.Error, SoftTimeLimitExceeded:  # Neither is caused by one product.
        raise
    except Exception as error:
        row = IndexedProduct.objects.filter(index=index.name, key=str(pk), error="")
        if row.exists():  # A read first, so that later requests take no write lock.
            logger.exception("%s of index %s raised for product %s.", method_name, index.name, pk)
            row.update(error=f"{method_name}: {error!r}".replace("\0", " "))
        return None


def recheck_errors(index: ProductIndex, keys: Collection[str]) -> None:
    """Call the methods again for the `keys` that have a recorded error, to clear or update it."""
    failed_rows = IndexedProduct.objects.filter(
        index=index.name, key__in=keys, document__isnull=False
    )
    for key, document in failed_rows.exclude(error="").values_list("key", "document"):
        failed_rows.filter(key=key).update(error="")
        ids = [document["id"]] if document else []
        for scope in index.get_scopes():
            for product in load_products(index, ids, scope).values():
                get_title(index, product)
                get_url(index, product)
                get_primary_image(index, product)
                get_price(index, product, scope)
                is_in_stock(index, product, scope)
