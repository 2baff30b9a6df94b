"""Append to the log of products that must be reindexed."""

from collections.abc import Iterable
from typing import Any

from shopsearch.index import ProductIndex
from shopsearch.models import Change


def record_changes(index: ProductIndex, pks: Iterable[Any], *, high_priority: bool) -> None:
    # `to_python` normalizes each key: a model instance may hold a UUID in any string format.
    keys = map(index.model._meta.pk.to_python, pks)
    rows = [Change(index=index.name, key=str(key), high_priority=high_priority) for key in keys]
    Change.objects.bulk_create(rows, batch_size=2000)
