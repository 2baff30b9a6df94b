"""Changes that send no signal, and the periodic task that finds them."""

from datetime import timedelta
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from shopsearch.indexing import scan
from shopsearch.jobs.runner import JobOutcome, RunOptions
from shopsearch.models import (
    EncodedImage,
    IndexState,
    Session,
    SourceImage,
)
from shopsearch.scheduler.commands import request_update
from shopsearch.scheduler.dispatch import (
    get_pending_jobs,
    run_job,
    run_pending_jobs,
)
from shopsearch.scheduler.reconcile import reconcile_indexes
from shopsearch.scheduler.status import get_counts, get_index_status
from shopsearch.storage.index_state import load_index_state
from tests.support.index_assertions import (
    get_served_ids,
    get_served_offer,
    has_image_of,
)
from tests.testapp.models import Gadget


def test_bulk_writes_and_raw_sql_are_found(
    gadget_index, indexed_gadgets, reindex, encoded_images, shoes
):
    kettle, lamp, radio = indexed_gadgets
    name = default_storage.save("gadgets/new.png", ContentFile(shoes[7].png))
    [toaster] = Gadget.objects.bulk_create([Gadget(name="Toaster", image=name)])
    assert not get_index_status(gadget_index).up_to_date
    Gadget.objects.filter(pk=kettle.pk).update(price=99)
    Path(lamp.image.path).write_bytes(shoes[8].png)
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM testapp_gadget WHERE id = %s", [radio.pk])
    reindex(gadget_index)
    assert has_image_of(gadget_index, toaster, shoes[7])
    assert has_image_of(gadget_index, lamp, shoes[8])
    assert get_served_offer(gadget_index, kettle).price == 99
    assert str(radio.pk) not in get_served_ids(gadget_index)
    assert len(encoded_images) == 2


def test_second_run_changes_nothing(gadget_index, indexed_gadgets, reindex, encoded_images):
    before = load_index_state(gadget_index)
    reindex(gadget_index)
    after = load_index_state(gadget_index)
    assert (after.snapshot, after.sequence, encoded_images) == (
        before.snapshot,
        before.sequence,
        [],
    )


def test_paused_scan_resumes_at_its_position(gadget_index, indexed_gadgets, monkeypatch):
    monkeypatch.setattr(scan, "BATCH_SIZE", 6)
    Gadget.objects.update(price=1)
    request_update(gadget_index)
    slice_count = 1
    while run_job(gadget_index, "scan", RunOptions(time_limit_seconds=0)) is JobOutcome.PAUSED:
        slice_count += 1
    assert slice_count > 8
    assert get_counts(gadget_index).waiting == 20


def test_periodic_task_scans_when_one_is_due(gadget_index, indexed_gadgets):
    Gadget.objects.update(price=1)
    reconcile_indexes()
    assert get_pending_jobs(load_index_state(gadget_index)) == []
    IndexState.objects.update(scanned_at=timezone.now() - timedelta(minutes=16))
    reconcile_indexes()
    run_pending_jobs(gadget_index)
    assert get_served_offer(gadget_index, indexed_gadgets[0]).price == 1


def test_periodic_task_expires_sessions(gadget_index):
    expired_session, active_session = (
        Session.objects.create(index=gadget_index.name) for _ in range(2)
    )
    Session.objects.filter(pk=expired_session.pk).update(
        updated=timezone.now() - timedelta(days=31)
    )
    reconcile_indexes()
    assert list(Session.objects.all()) == [active_session]


def test_unused_images_are_deleted_after_the_retention_period(
    gadget_index, indexed_gadgets, reindex
):
    indexed_gadgets[0].delete()
    reindex(gadget_index)
    reindex(gadget_index)
    assert SourceImage.objects.count() == 3
    expired_at = timezone.now() - timedelta(days=8)
    SourceImage.objects.exclude(unused_since=None).update(unused_since=expired_at)
    EncodedImage.objects.update(encoded_at=expired_at)
    IndexState.objects.update(unpublished_change_count=1)
    reindex(gadget_index)
    assert SourceImage.objects.count() == EncodedImage.objects.count() == 2
