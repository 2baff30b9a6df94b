"""One change that hides more products than `MAX_HIGH_PRIORITY_CHANGES`, with no broker."""

import pytest

import shopsearch
from shopsearch.indexing import delta
from shopsearch.scheduler import immediate
from shopsearch.sessions.visibility import VisibleProducts
from shopsearch.signal_handlers import MAX_HIGH_PRIORITY_CHANGES
from tests.support.index_assertions import (
    get_served_ids,
)
from tests.testapp.models import Garment, StockRecord


@pytest.fixture
def parent(garment_index, reindex):
    """Its 201 variants cost 900. One other garment costs 5."""
    parent = Garment.objects.create(name="Parent")
    variants = Garment.objects.bulk_create(
        Garment(name="Variant", parent=parent) for _ in range(MAX_HIGH_PRIORITY_CHANGES + 1)
    )
    StockRecord.objects.bulk_create(StockRecord(garment=variant, price=900) for variant in variants)
    StockRecord.objects.create(garment=Garment.objects.create(name="Other"), price=5)
    reindex(garment_index)
    return parent


def hide_by_save(parent):
    parent.is_public = False
    parent.save()


def hide_by_update(parent):
    Garment.objects.exclude(name="Other").update(is_public=False)
    shopsearch.changed(Garment, Garment.objects.values_list("pk", flat=True))


@pytest.mark.parametrize("hide", [hide_by_save, hide_by_update])
def test_hidden_products_are_removed_at_commit_even_if_the_delta_is_full(
    garment_index, parent, capture_on_commit, monkeypatch, hide
):
    monkeypatch.setattr(delta, "HIGH_PRIORITY_CAPACITY", 0)
    monkeypatch.setattr(immediate, "MAX_BLOCKING_GROUP_COUNT", 0)
    with capture_on_commit():
        hide(parent)
    assert get_served_ids(garment_index) == {str(Garment.objects.get(name="Other").pk)}


def test_counts_and_price_range_exclude_hidden_products_before_the_job_runs(garment_index, parent):
    hide_by_save(parent)
    filtered_set = VisibleProducts(garment_index, "").apply_filter(frozenset())
    assert (filtered_set.group_count, filtered_set.price_range) == (1, (5, 5))
