import copy
import errno
import random
from pathlib import Path

import pytest

import shopsearch
from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.exceptions import LeaseLostError
from shopsearch.indexing import delta, encode_images, publish_snapshot
from shopsearch.models import (
    Job,
    Lease,
)
from shopsearch.scheduler.commands import request_update
from shopsearch.scheduler.dispatch import (
    run_job,
    run_pending_jobs,
)
from shopsearch.scheduler.status import get_index_status
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage import documents
from shopsearch.storage.index_state import load_index_state
from tests.support.index_assertions import (
    compute_image_similarity,
    get_served_ids,
    get_served_offer,
    has_image_of,
)
from tests.testapp.models import Gadget, Garment


@pytest.fixture
def on_next_publish(monkeypatch):
    """Register a callback that runs once, after the next snapshot is written but not yet active."""

    def set_callback(callback):
        write, callbacks = publish_snapshot.write_snapshot, [callback]

        def write_then_call(*args):
            write(*args)
            if callbacks:
                callbacks.pop()()

        monkeypatch.setattr(publish_snapshot, "write_snapshot", write_then_call)

    return set_callback


def get_snapshot_directories(shop_directory):
    return list(shop_directory.glob("search/snapshots/*/*"))


def test_first_snapshot_requests_training(gadget_index, indexed_gadgets, reindex):
    pending_jobs = Job.objects.filter(requested_at__isnull=False)
    assert {job.kind for job in pending_jobs} == {"sketch", "behavior", "policy"}
    assert Job.objects.get(kind="attributes").finished_at
    pending_jobs.update(requested_at=None)
    reindex(gadget_index, rebuild=True)
    assert not pending_jobs.exists()


def test_import_makes_one_snapshot(gadget_index, indexed_gadgets, monkeypatch, shop_directory):
    monkeypatch.setattr(delta, "MERGE_THRESHOLD", 100)
    first_snapshot = load_index_state(gadget_index).snapshot
    imported_gadgets = Gadget.objects.bulk_create(Gadget(name="Imported") for _ in range(1600))
    shopsearch.changed(Gadget, [gadget.pk for gadget in imported_gadgets])
    run_pending_jobs(gadget_index)
    assert len(get_served_ids(gadget_index)) == 1620
    assert first_snapshot.rpartition("/")[2] in [
        directory.name for directory in get_snapshot_directories(shop_directory)
    ]


def test_edit_during_a_rebuild_is_served_throughout(
    gadget_index, indexed_gadgets, reindex, capture_on_commit, on_next_publish, encoded_images
):
    kettle, lamp, _ = indexed_gadgets

    def edit_products():
        with capture_on_commit():
            Gadget.objects.filter(pk=kettle.pk).update(price=55)
            shopsearch.changed(Gadget, [kettle.pk])
            lamp.delete()
        assert get_served_offer(gadget_index, kettle).price == 55

    previous_snapshot = load_index_state(gadget_index).snapshot
    on_next_publish(edit_products)
    reindex(gadget_index, rebuild=True)
    assert load_index_state(gadget_index).snapshot != previous_snapshot
    assert get_served_offer(gadget_index, kettle).price == 55
    assert len(get_served_ids(gadget_index)) == 19
    assert len(encoded_images) == 3


def test_second_rebuild_joins_the_first(gadget_index, indexed_gadgets, reindex, encoded_images):
    request_update(gadget_index, rebuild=True)
    for kind in ("scan", "photos"):
        run_job(gadget_index, kind)
    reindex(gadget_index, rebuild=True)
    assert len(encoded_images) == 3
    assert get_index_status(gadget_index).up_to_date


def test_full_disk_keeps_the_previous_snapshot_and_no_partial_files(
    gadget_index, indexed_gadgets, reindex, on_next_publish, shop_directory
):
    def raise_disk_full():
        raise OSError(errno.ENOSPC, "No space left on device")

    on_next_publish(raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        reindex(gadget_index, rebuild=True)
    assert len(get_served_ids(gadget_index)) == 20
    assert len(get_snapshot_directories(shop_directory)) == 1
    assert any("No space left" in problem for problem in get_index_status(gadget_index).problems)
    run_pending_jobs(gadget_index)
    assert get_index_status(gadget_index).up_to_date
    assert get_index_status(gadget_index).problems == []


def test_worker_that_lost_its_lease_does_not_publish(
    gadget_index, indexed_gadgets, reindex, on_next_publish
):
    previous_snapshot = load_index_state(gadget_index).snapshot
    on_next_publish(lambda: Lease.objects.all().delete())
    with pytest.raises(LeaseLostError):
        reindex(gadget_index, rebuild=True)
    assert load_index_state(gadget_index).snapshot == previous_snapshot


def test_old_snapshots_are_removed(gadget_index, indexed_gadgets, reindex, shop_directory):
    for _ in range(3):
        reindex(gadget_index, rebuild=True)
    assert len(get_snapshot_directories(shop_directory)) == 2


def test_serving_costs_one_query_when_nothing_changed(
    gadget_index, indexed_gadgets, django_assert_num_queries
):
    catalog = get_catalog(gadget_index)
    with django_assert_num_queries(1):
        assert get_catalog(gadget_index) is catalog


def test_groups_are_not_split_across_batches(garment_index, reindex, monkeypatch, encoder):
    monkeypatch.setattr(documents, "BATCH_SIZE", 3)
    rng = random.Random(0)
    parents = Garment.objects.bulk_create(Garment(name="Parent") for _ in range(6))
    Garment.objects.bulk_create(
        Garment(name="Child", parent=rng.choice(parents)) for _ in range(40)
    )
    reindex(garment_index)
    assert len(get_served_ids(garment_index)) == 46
    assert filter_products(get_catalog(garment_index)).group_count == 6


def test_new_encoder_is_never_mixed_with_the_old(
    gadget_index,
    indexed_gadgets,
    settings,
    encoder,
    monkeypatch,
    add_gadget,
    capture_on_commit,
    shoes,
):
    negated_encoder = copy.copy(encoder)
    negated_encoder.model_id = "negated@1"
    negated_encoder.encode_images = lambda images: (
        output := encoder.encode_images(images)
    )._replace(embeddings=-output.embeddings)
    encoders = {"negated": negated_encoder, encoder.model_id: encoder}
    monkeypatch.setattr(encode_images, "get_encoder", lambda name, device: encoders[name])
    settings.SHOPSEARCH = {"ENCODER": "negated"}
    Job.objects.update(requested_at=None)
    assert get_index_status(gadget_index).next_encoder == "negated"

    with capture_on_commit():
        toaster = add_gadget("Toaster", 3)
    for kind in ("scan", "photos"):
        run_job(gadget_index, kind)
        assert get_catalog(gadget_index).encoder_id == encoder.model_id
        assert all(
            map(
                has_image_of,
                [gadget_index] * 4,
                [*indexed_gadgets, toaster],
                shoes[:4],
                strict=True,
            )
        )
        assert not get_index_status(gadget_index).up_to_date
    run_pending_jobs(gadget_index)
    assert get_catalog(gadget_index).encoder_id == "negated@1"
    assert (
        max(
            map(
                compute_image_similarity,
                [gadget_index] * 4,
                [*indexed_gadgets, toaster],
                shoes[:4],
                strict=True,
            )
        )
        < -0.99
    )
    assert Job.objects.filter(requested_at__isnull=False).count() == 3, "the training jobs"


@pytest.mark.parametrize("stored_id", ["", "shop/model@main"])
def test_branch_is_pinned_unless_the_index_already_stores_it(
    gadget_index, add_gadget, reindex, encoded_images, encoder, settings, monkeypatch, stored_id
):
    def get_encoder(name, device):
        renamed = copy.copy(encoder)
        renamed.model_id = name
        return renamed

    monkeypatch.setattr(encode_images, "get_encoder", get_encoder)
    monkeypatch.setattr(
        "shopsearch.core.encoder.download._download_model", lambda *_: Path("a" * 40)
    )
    settings.SHOPSEARCH = {"ENCODER": "shop/model@main"}
    add_gadget("Kettle", 0)
    with monkeypatch.context() as patch:
        if stored_id:  # Version 0.1.0 stored the setting without a commit hash.
            patch.setattr(encode_images, "pin_revision", lambda *_: stored_id)
        reindex(gadget_index)
    add_gadget("Toaster", 1)
    reindex(gadget_index)
    assert get_catalog(gadget_index).encoder_id == (stored_id or f"shop/model@main@{'a' * 40}")
    assert get_index_status(gadget_index).next_encoder == ""
    assert len(encoded_images) == 2


def test_search_and_edits_continue_if_the_new_encoder_is_unavailable(
    gadget_index, indexed_gadgets, settings, tmp_path, reindex, capture_on_commit, add_gadget
):
    settings.SHOPSEARCH = {"ENCODER": str(tmp_path)}
    with pytest.raises(EncoderUnavailable):
        reindex(gadget_index)
    with capture_on_commit():
        add_gadget("Toaster", 3)
        indexed_gadgets[0].price = 4
        indexed_gadgets[0].save()
    assert get_served_offer(gadget_index, indexed_gadgets[0]).price == 4
    assert any("no .safetensors" in problem for problem in get_index_status(gadget_index).problems)
