"""Lost or damaged files in the private storage, with no broker."""

import shutil
import threading

import numpy as np
import pytest

from shopsearch.exceptions import IndexNotReadyError
from shopsearch.indexing import publish_snapshot
from shopsearch.models import (
    Job,
)
from shopsearch.scheduler import immediate
from shopsearch.scheduler.dispatch import (
    run_pending_jobs,
)
from shopsearch.scheduler.reconcile import reconcile_indexes
from shopsearch.scheduler.status import get_index_status
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage import snapshots
from shopsearch.storage.artifacts import save_artifact
from shopsearch.storage.index_state import load_index_state
from tests.support.index_assertions import (
    has_image_of,
)


def truncate_snapshot(shop_directory):
    next(shop_directory.glob("search/snapshots/*/*/rows.vectors.npy")).write_bytes(b"")


@pytest.mark.django_db(transaction=True)
def test_lost_snapshot_is_rebuilt_in_the_background_at_any_size(
    gadget_index, indexed_gadgets, shop_directory, monkeypatch, encoded_images, shoes
):
    monkeypatch.setattr(immediate, "MAX_BLOCKING_GROUP_COUNT", 0)
    write_snapshot, may_write = publish_snapshot.write_snapshot, threading.Event()
    started = threading.Event()

    def write_when_released(*args):
        started.set()
        assert may_write.wait(60)
        write_snapshot(*args)

    monkeypatch.setattr(publish_snapshot, "write_snapshot", write_when_released)
    shutil.rmtree(shop_directory / "search")
    try:
        for _ in range(2):
            with pytest.raises(IndexNotReadyError, match="is missing"):
                get_catalog(gadget_index)
            assert started.wait(60)
    finally:
        may_write.set()
        immediate.wait_for_rebuilds()
    assert has_image_of(gadget_index, indexed_gadgets[0], shoes[0])
    assert get_index_status(gadget_index).up_to_date
    assert not encoded_images


def test_truncation_does_not_affect_a_snapshot_in_use(
    gadget_index, indexed_gadgets, shop_directory, shoes
):
    catalog = get_catalog(gadget_index)
    expected = catalog.base.get_embeddings(slice(None))
    truncate_snapshot(shop_directory)
    assert np.array_equal(catalog.base.get_embeddings(slice(None)), expected)
    assert has_image_of(gadget_index, indexed_gadgets[0], shoes[0])
    assert "has 0 bytes" in load_index_state(gadget_index).snapshot_error
    run_pending_jobs(gadget_index)
    assert get_index_status(gadget_index).up_to_date
    assert get_catalog(gadget_index) is not catalog


def test_mapped_snapshot_is_read_only_and_is_dropped_if_truncated(
    gadget_index, indexed_gadgets, reindex, shop_directory, monkeypatch, shoes
):
    monkeypatch.setattr(snapshots, "MAX_IN_MEMORY_BYTES", 0)
    reindex(gadget_index, rebuild=True)
    get_catalog(gadget_index)
    path = shop_directory / "search" / load_index_state(gadget_index).snapshot / "rows.vectors.npy"
    assert not path.stat().st_mode & 0o222
    path.chmod(0o600)
    path.write_bytes(b"")
    assert not get_index_status(gadget_index).searchable
    with pytest.raises(IndexNotReadyError, match="npy has 0 bytes"):
        get_catalog(gadget_index)
    run_pending_jobs(gadget_index)
    assert has_image_of(gadget_index, indexed_gadgets[0], shoes[0])


@pytest.mark.parametrize("is_deleted", [True, False])
@pytest.mark.parametrize(
    ("kind", "job_kind"),
    [("policy", "policy"), ("sketch", "sketch"), ("sketch generator", "sketch")],
)
def test_lost_model_is_reported_and_queued_for_training_once(
    gadget_index, indexed_gadgets, shop_directory, kind, job_kind, is_deleted
):
    def reconcile_and_get_pending_kinds():
        Job.objects.update(requested_at=None)
        reconcile_indexes()
        return [job.kind for job in Job.objects.exclude(requested_at=None)]

    save_artifact(
        gadget_index,
        kind,
        load_index_state(gadget_index).encoder_id,
        1,
        {"weights": np.ones(9)},
        {},
    )
    assert reconcile_and_get_pending_kinds() == []
    path = shop_directory / "search" / load_index_state(gadget_index).artifacts[kind]["file"]
    if is_deleted:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-4])
    assert f"shopsearch_train {job_kind}" in get_index_status(gadget_index).problems[0]
    assert reconcile_and_get_pending_kinds() == [job_kind]
    assert reconcile_and_get_pending_kinds() == []
