"""Read products through their `ProductIndex` into JSON-serializable documents."""

import hashlib
import html
import json
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from celery.exceptions import SoftTimeLimitExceeded
from django.db import Error
from django.db.models import QuerySet
from django.utils import translation
from django.utils.html import strip_tags

from shopsearch.images.files import get_file_key
from shopsearch.index import ProductIndex

MAX_TEXT_LENGTH = 20_000
MAX_NAME_LENGTH = 500


@dataclass(frozen=True)
class ProductDocument:
    group: str = ""
    fields: dict[str, Any] | None = None  # For `Document.from_json`; None if `error` is set.
    image_refs: list[tuple[str, str]] = field(default_factory=list)
    error: str = ""

    @cached_property
    def fingerprint(self) -> str:
        # Fingerprints are stored: changing a key here reindexes every product.
        keys = ("group", "item", "photos", "error")
        values = (self.group, self.fields, self.image_refs, self.error)
        content = json.dumps(dict(zip(keys, values, strict=True)), sort_keys=True).encode()
        return hashlib.blake2b(content, digest_size=16).hexdigest()


def build_documents(index: ProductIndex, keys: Collection[str]) -> dict[str, ProductDocument]:
    """Return documents by primary key, omitting products outside `index.get_queryset()`."""
    products = index.prefetched(index.get_queryset().filter(pk__in=keys))
    products = products.prefetch_related(*(relation.accessor for relation in index.get_relations()))
    scope_keys = {s: filter_keys(index.get_scope_queryset(s), keys) for s in index.get_scopes()}
    documents = {}
    for product in products:
        key = str(product.pk)
        scopes = [scope for scope in scope_keys if key in scope_keys[scope]]
        try:
            documents[key] = _build_document(index, product, scopes)
        except Error, SoftTimeLimitExceeded:
            raise
        except Exception as error:  # Raised by the project's index class, for this product only.
            documents[key] = ProductDocument(error=_clean_text(f"{type(error).__name__}: {error}"))
    return documents


def filter_keys(queryset: QuerySet[Any], keys: Collection[str]) -> set[str]:
    return {str(pk) for pk in queryset.filter(pk__in=keys).values_list("pk", flat=True)}


def _read_text(index: ProductIndex, product: Any) -> str:
    text = _clean_text(index.get_text(product) or "")[:MAX_TEXT_LENGTH]
    return html.unescape(strip_tags(text.replace("<", " <")))


def _read_translations(
    index: ProductIndex, product: Any, facets: dict[str, list[str]], text: str
) -> dict[str, Any]:
    """Return the document fields for `index.languages`. Their texts are appended to `text`."""
    titles, labels, texts = [], [], [text]
    for language in index.languages:
        with translation.override(language):
            titles.append(_clean_text(index.get_title(product)))
            texts.append(_read_text(index, product))
            for name, values in facets.items():
                labels += [_clean_text(index.get_value_label(name, value)) for value in values]
    return {
        "text": "\n".join(dict.fromkeys(texts)),
        "translated_titles": sorted(set(titles)),
        "translated_labels": sorted(set(labels)),
    }


def _build_document(index: ProductIndex, product: Any, scopes: list[str]) -> ProductDocument:
    group = _clean_text(index.get_group_key(product))
    image_refs = list(dict.fromkeys(map(get_file_key, filter(None, index.get_images(product)))))
    if any(len(name) > MAX_NAME_LENGTH for name in [group, *(name for _, name in image_refs)]):
        raise ValueError(f"The group key or an image name exceeds {MAX_NAME_LENGTH} characters.")
    facets = {_clean_text(k): _to_strings(v) for k, v in index.get_facets(product).items()}
    numbers = {_clean_text(k): _to_float(v) for k, v in index.get_numbers(product).items()}
    if scopes:  # Makes the price available as an attribute.
        numbers.setdefault("price", _to_float(index.get_scope_price(product, scopes[0])))
    fields = {
        "id": index.get_id(product),
        "title": _clean_text(index.get_title(product)),
        "text": _read_text(index, product),
        "codes": _to_strings(index.get_codes(product)),
        "facets": {name: values for name, values in facets.items() if values},
        "numbers": {name: value for name, value in numbers.items() if value is not None},
        "offers": {
            scope: [
                _to_float(index.get_scope_price(product, scope)),
                bool(index.get_scope_in_stock(product, scope)),
            ]
            for scope in scopes
        },
    }
    if index.languages:
        fields |= _read_translations(index, product, facets, str(fields["text"]))
    return ProductDocument(group, fields, image_refs)


def _to_strings(values: Any) -> list[str]:
    if isinstance(values, set | frozenset):
        values = sorted(values, key=str)
    elif isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return list(dict.fromkeys(text for v in values if v is not None and (text := _clean_text(v))))


def _to_float(value: Any) -> float | None:
    return None if value is None or not math.isfinite(value := float(value)) else value


def _clean_text(value: Any) -> str:
    """Replace NUL and lone surrogates, which PostgreSQL rejects."""
    return str(value).replace("\0", " ").encode(errors="replace").decode().strip()
