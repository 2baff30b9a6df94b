"""Interrupted, duplicated, concurrent and orphaned job runs."""

import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

import shopsearch
from shopsearch.indexing import encode_images
from shopsearch.jobs import leases, runner
from shopsearch.jobs.queue import INDEXING_KINDS, mark_pending
from shopsearch.jobs.runner import JobOutcome, RunOptions, call_handler
from shopsearch.models import (
    Change,
    IndexState,
    Job,
    Lease,
    SourceImage,
)
from shopsearch.scheduler.dispatch import (
    HANDLERS,
    dispatch_jobs,
    run_job,
    run_pending_jobs,
)
from shopsearch.scheduler.status import get_index_status
from shopsearch.scheduler.worker import TRAINING_OPTIONS, handle_message
from tests.support.index_assertions import (
    get_served_ids,
    has_image_of,
)
from tests.testapp.models import Gadget


def create_lease(index, kind, *, host="remote", pid=1, age_seconds=0):
    job = Job.objects.get_or_create(index=index.name, kind=kind)[0]
    renewed_at = timezone.now() - timedelta(seconds=age_seconds)
    return Lease.objects.create(job=job, host=host, pid=pid, renewed_at=renewed_at)


def test_interrupted_indexing_resumes(
    gadget_index, add_gadget, reindex, encoded_images, monkeypatch
):
    for n in range(18):
        add_gadget("Gadget", n)
    process_batch = encode_images._process_batch

    def process_then_interrupt(*args):
        process_batch(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(encode_images, "_process_batch", process_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            reindex(gadget_index)
    assert len(encoded_images) == 16
    reindex(gadget_index)
    assert len(encoded_images) == len(get_served_ids(gadget_index)) == 18


@pytest.mark.parametrize("location", ["local", "remote"])
def test_images_leased_by_a_dead_process_are_released(location, gadget_index, indexed_gadgets):
    if location == "local":
        with subprocess.Popen([sys.executable, "-Sc", ""]) as exited_process:
            lease = create_lease(
                gadget_index, "photos", host=leases.get_host_id(), pid=exited_process.pid
            )
    else:
        lease = create_lease(gadget_index, "photos", age_seconds=61)
    SourceImage.objects.update(pending=True, lease=lease)
    assert any("stalled" in problem for problem in get_index_status(gadget_index).problems)
    assert run_pending_jobs(gadget_index, timeout_seconds=30)
    assert get_index_status(gadget_index).up_to_date


def test_images_leased_by_a_running_process_stay_leased(gadget_index, indexed_gadgets):
    lease = create_lease(gadget_index, "photos", host=leases.get_host_id(), pid=os.getppid())
    SourceImage.objects.update(pending=True, lease=lease)
    assert not run_pending_jobs(gadget_index, timeout_seconds=0.4)
    assert SourceImage.objects.filter(lease=lease).count() == 3


def test_lease_of_another_container_with_the_same_host_name_is_not_reaped(
    gadget_index, tmp_path, monkeypatch
):
    job = Job.objects.create(index=gadget_index.name, kind="snapshot")
    with leases.acquire_lease(job, shared=False) as lease:
        Lease.objects.update(pid=2**22 + 1)  # Above the maximum PID.
        monkeypatch.setattr(leases, "_PID_NAMESPACE", tmp_path)
        leases.reap_dead_leases()
        assert Lease.objects.filter(id=lease.id).exists()


def test_only_one_process_runs_a_job(gadget_index):
    create_lease(gadget_index, "snapshot")
    assert call_handler(gadget_index, "snapshot", pytest.fail, RunOptions()) is JobOutcome.LOCKED


def test_request_during_a_run_is_not_lost(gadget_index):
    def request_again(index, context):
        mark_pending(index, "policy")
        return JobOutcome.FINISHED

    call_handler(gadget_index, "policy", request_again, RunOptions())
    assert Job.objects.get(kind="policy").requested_at


def test_duplicate_message_has_no_effect(
    gadget_index, indexed_gadgets, encoded_images, shop_directory
):
    snapshot_paths = list(shop_directory.glob("search/snapshots/*/*"))
    for kind in INDEXING_KINDS * 2:
        mark_pending(gadget_index, kind)
        handle_message(gadget_index, kind, timezone.now())
    assert not encoded_images
    assert list(shop_directory.glob("search/snapshots/*/*")) == snapshot_paths


@pytest.mark.parametrize(("gpu_queue", "is_preempted"), [(None, True), ("gpu", False)])
def test_indexing_preempts_training_on_the_same_queue(
    gpu_queue, is_preempted, gadget_index, settings, monkeypatch
):
    settings.SHOPSEARCH = {"GPU_QUEUE": gpu_queue}
    monkeypatch.setattr(runner, "MIN_SLICE_SECONDS", 0)

    def run_handler():
        def handler(index, context):
            return JobOutcome.PAUSED if context.should_pause() else JobOutcome.FINISHED

        return call_handler(gadget_index, "sketch", handler, TRAINING_OPTIONS)

    assert run_handler() is JobOutcome.FINISHED
    Job.objects.create(
        index="other", kind="index", requested_at=timezone.now() - timedelta(seconds=2)
    )
    assert (run_handler() is JobOutcome.PAUSED) is is_preempted
    assert bool(Job.objects.get(kind="sketch").requested_at) is is_preempted


def test_repeatedly_failing_job_backs_off(gadget_index, monkeypatch):
    monkeypatch.setitem(HANDLERS, "policy", "operator.truediv")
    mark_pending(gadget_index, "policy")
    for _ in range(2):
        with pytest.raises(TypeError):
            handle_message(gadget_index, "policy", timezone.now())
    handle_message(gadget_index, "policy", timezone.now())
    job = Job.objects.get(kind="policy")
    assert (job.failure_count, bool(job.requested_at)) == (2, True)
    assert "TypeError" in job.error


def test_edited_image_is_encoded_before_an_import_is_applied(
    gadget_index, indexed_gadgets, add_gadget, shoes, monkeypatch
):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    imported_gadgets = Gadget.objects.bulk_create(Gadget(name="Imported") for _ in range(300))
    shopsearch.changed(Gadget, [gadget.pk for gadget in imported_gadgets])
    toaster = add_gadget("Toaster", 5)
    job_row = Job.objects.filter(kind="photos").values().get()
    assert run_job(gadget_index, "index") is JobOutcome.PAUSED
    assert has_image_of(gadget_index, toaster, shoes[5])
    assert Change.objects.count() == 300
    assert Job.objects.filter(kind="photos").values().get() == job_row


def test_training_is_requested_after_a_crash_that_follows_publishing(gadget_index, indexed_gadgets):
    Job.objects.update(requested_at=None)
    IndexState.objects.update(trained_group_count=0)
    dispatch_jobs(gadget_index)
    pending_kinds = {job.kind for job in Job.objects.exclude(requested_at=None)}
    assert pending_kinds == {"attributes", "sketch", "behavior", "policy"}
