"""With the immediate backend, a save is indexed when its transaction commits."""

from pathlib import Path
from unittest.mock import ANY

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import translation

import shopsearch
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Offer
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.indexing import delta
from shopsearch.models import (
    Change,
    Job,
)
from shopsearch.scheduler.status import get_index_status
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage.index_state import load_index_state
from tests.support.index_assertions import (
    find_ids_by_word,
    get_served_facets,
    get_served_ids,
    get_served_offer,
    has_image_of,
)
from tests.testapp.models import Brand, Gadget, Tag


def test_new_product_is_served_without_a_new_snapshot(
    gadget_index, indexed_gadgets, add_gadget, capture_on_commit, shoes
):
    snapshot = load_index_state(gadget_index).snapshot
    with capture_on_commit():
        toaster = add_gadget("Toaster", 5)
    assert find_ids_by_word(gadget_index, "toaster") == {str(toaster.pk)}
    assert has_image_of(gadget_index, toaster, shoes[5])
    assert load_index_state(gadget_index).snapshot == snapshot
    assert get_index_status(gadget_index).up_to_date


def test_nothing_is_queued_before_the_commit(
    gadget_index, indexed_gadgets, add_gadget, capture_on_commit
):
    with capture_on_commit():
        add_gadget("Toaster")
        assert not Job.objects.filter(kind="index", requested_at__isnull=False).exists()
        assert not find_ids_by_word(gadget_index, "toaster")
    assert find_ids_by_word(gadget_index, "toaster")


def test_rollback_queues_nothing(gadget_index, indexed_gadgets, add_gadget, capture_on_commit):
    with capture_on_commit() as callbacks, transaction.atomic():
        add_gadget("Toaster")
        transaction.set_rollback(True)
    assert not callbacks
    assert not Change.objects.exists()


def test_hidden_and_deleted_products_are_removed(gadget_index, indexed_gadgets, capture_on_commit):
    kettle, lamp, radio = indexed_gadgets
    ids = {str(gadget.pk) for gadget in indexed_gadgets}
    with capture_on_commit():
        kettle.is_public = False
        kettle.save()
        assert set(gadget_index.get_visible_products(ids)) == ids - {str(kettle.pk)}, (
            "hidden before indexing"
        )
        lamp.delete()
    assert get_served_ids(gadget_index) & ids == {str(radio.pk)}
    assert filter_products(get_catalog(gadget_index)).group_count == 18


def test_hiding_and_showing_encodes_nothing(
    gadget_index, indexed_gadgets, capture_on_commit, encoded_images, reindex, shoes
):
    kettle = indexed_gadgets[0]
    for kettle.is_public in (False, True):
        with capture_on_commit():
            kettle.save()
        reindex(gadget_index)
    assert has_image_of(gadget_index, kettle, shoes[0])
    assert not encoded_images


def test_price_and_stock_change_reads_no_image(
    gadget_index, indexed_gadgets, capture_on_commit, monkeypatch
):
    open_calls = []
    monkeypatch.setattr(FileSystemStorage, "_open", lambda *args: open_calls.append(args))
    kettle = indexed_gadgets[0]
    kettle.price, kettle.stock = 25, 0
    with capture_on_commit():
        kettle.save()
    assert get_served_offer(gadget_index, kettle) == Offer(25.0, in_stock=False)
    assert not open_calls


def test_replaced_image_is_encoded(gadget_index, indexed_gadgets, capture_on_commit, shoes):
    with capture_on_commit():
        indexed_gadgets[0].image.save("new.png", ContentFile(shoes[9].png))
    assert has_image_of(gadget_index, indexed_gadgets[0], shoes[9])
    assert not has_image_of(gadget_index, indexed_gadgets[0], shoes[0])


def test_image_overwritten_under_its_name_is_encoded(
    gadget_index, indexed_gadgets, capture_on_commit, shoes
):
    Path(indexed_gadgets[0].image.path).write_bytes(shoes[9].png)
    with capture_on_commit():
        indexed_gadgets[0].save()
    assert has_image_of(gadget_index, indexed_gadgets[0], shoes[9])


def test_related_rows_update_their_products(gadget_index, indexed_gadgets, capture_on_commit):
    kettle = indexed_gadgets[0]
    with capture_on_commit():
        kettle.brand, kettle.finish = Brand.objects.create(name="Acme"), "m"
        kettle.save()
    with capture_on_commit():
        kettle.brand.name = "Apex"
        kettle.brand.save()
    with capture_on_commit():
        kettle.tags.add(steel := Tag.objects.create(name="Steel"))
    expected = {"brand": {"Apex": 1}, "finish": {"Matt": 1}, "tags": {"Steel": 1}}
    assert get_served_facets(gadget_index) == expected | {"color": ANY}
    with capture_on_commit():
        steel.gadget_set.clear()
    with capture_on_commit():
        kettle.brand.delete()
    assert get_served_facets(gadget_index) == {"finish": {"Matt": 1}, "color": ANY}


def test_active_language_does_not_affect_indexed_text(
    gadget_index, indexed_gadgets, capture_on_commit, monkeypatch
):
    monkeypatch.setattr(gadget_index, "get_title", lambda product: translation.gettext("Monday"))
    with translation.override("de"), capture_on_commit():
        indexed_gadgets[0].save()
    assert find_ids_by_word(gadget_index, "monday") == {str(indexed_gadgets[0].pk)}


def test_edit_query_count_is_independent_of_catalog_size(
    gadget_index, indexed_gadgets, capture_on_commit, reindex
):
    def count_queries(price):
        indexed_gadgets[0].price = price
        with CaptureQueriesContext(connection) as captured_queries:
            with capture_on_commit():
                indexed_gadgets[0].save()
            assert get_served_offer(gadget_index, indexed_gadgets[0]).price == price
        return len(captured_queries)

    get_catalog(gadget_index)
    small_catalog_query_count = count_queries(11)
    Gadget.objects.bulk_create(Gadget(name=f"More {n}") for n in range(1200))
    reindex(gadget_index)
    get_catalog(gadget_index)
    assert count_queries(12) == small_catalog_query_count


def test_changed_indexes_a_bulk_update(gadget_index, indexed_gadgets, capture_on_commit):
    with capture_on_commit():
        Gadget.objects.filter(pk=indexed_gadgets[0].pk).update(price=3)
        shopsearch.changed(Gadget, [indexed_gadgets[0].pk])
    assert get_served_offer(gadget_index, indexed_gadgets[0]).price == 3


def test_save_does_not_wait_for_an_import(
    gadget_index, indexed_gadgets, add_gadget, capture_on_commit
):
    with capture_on_commit():
        imported_gadgets = Gadget.objects.bulk_create(Gadget(name="Imported") for _ in range(300))
        shopsearch.changed(Gadget, [gadget.pk for gadget in imported_gadgets])
        add_gadget("Toaster")
    assert find_ids_by_word(gadget_index, "toaster")
    assert get_index_status(gadget_index).counts.waiting == 300


def test_small_catalog_that_grows_gets_a_new_snapshot(
    gadget_index, reindex, add_gadget, capture_on_commit, shoes
):
    reindex(gadget_index)
    assert get_served_ids(gadget_index) == set()
    snapshots = set()
    for n in range(12):
        with capture_on_commit():
            gadget = add_gadget("Gadget", n)
        assert has_image_of(gadget_index, gadget, shoes[n])
        snapshots.add(load_index_state(gadget_index).snapshot)
    assert 2 < len(snapshots) < 8
    assert len(get_served_ids(gadget_index)) == 12


def test_edits_that_overflow_the_delta_trigger_a_snapshot(
    gadget_index, indexed_gadgets, capture_on_commit, monkeypatch
):
    monkeypatch.setattr(delta, "HIGH_PRIORITY_CAPACITY", 1)
    with capture_on_commit():
        Gadget.objects.update(price=7)
        shopsearch.changed(Gadget, [gadget.pk for gadget in indexed_gadgets])
    assert [get_served_offer(gadget_index, gadget).price for gadget in indexed_gadgets] == [7, 7, 7]


def test_before_the_first_index_a_save_loads_no_model(
    gadget_index, add_gadget, capture_on_commit, encoded_images
):
    with capture_on_commit():
        add_gadget("Toaster", 1)
    assert not encoded_images
    with pytest.raises(IndexNotReadyError, match="shopsearch_index"):
        get_catalog(gadget_index)
