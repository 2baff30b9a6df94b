"""Derive the pending jobs from the database, and run them or submit them to the workers."""

import math
import time
from contextlib import suppress
from dataclasses import replace

from django.utils.module_loading import import_string

from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.index import ProductIndex
from shopsearch.indexing.publish_snapshot import needs_snapshot
from shopsearch.jobs.backends import get_job_backend
from shopsearch.jobs.leases import reap_dead_leases
from shopsearch.jobs.queue import INDEXING_KINDS, TRAINING_KINDS, mark_pending
from shopsearch.jobs.runner import (
    JobOutcome,
    ProgressCallback,
    RunOptions,
    call_handler,
    is_in_backoff,
)
from shopsearch.models import HIGH_PRIORITY, Change, IndexState, Job, Lease, SourceImage
from shopsearch.storage.index_state import (
    is_scanning,
    is_target_current,
    load_index_state,
    lock_index_state,
)

# Dotted paths, because the training modules import torch.
HANDLERS: dict[str, str] = {
    Job.Kind.SCAN: "shopsearch.indexing.scan.run",
    Job.Kind.INDEX: "shopsearch.indexing.sync_products.run",
    Job.Kind.IMAGES: "shopsearch.indexing.encode_images.run",
    Job.Kind.SNAPSHOT: "shopsearch.indexing.publish_snapshot.run",
    Job.Kind.ATTRIBUTES: "shopsearch.training.attributes.run",
    Job.Kind.SKETCH: "shopsearch.training.sketch.run",
    Job.Kind.BEHAVIOR: "shopsearch.training.behavior.run",
    Job.Kind.POLICY: "shopsearch.training.policy.run",
}
POLL_INTERVAL_SECONDS = 0.3
FAN_OUT_THRESHOLD = 32  # With more unleased images than this, other workers join the encoding.
_DEFAULT_OPTIONS = RunOptions()


def get_pending_jobs(state: IndexState) -> list[Job.Kind]:
    """Return the indexing jobs that have work, in execution order."""
    images = SourceImage.objects.filter(index=state.name, pending=True, lease=None)
    has_work = {
        Job.Kind.SCAN: is_scanning(state),
        Job.Kind.INDEX: Change.objects.filter(index=state.name).exists(),
        Job.Kind.IMAGES: images.exists() or not is_target_current(state),
        Job.Kind.SNAPSHOT: needs_snapshot(state),
    }
    return [kind for kind in INDEXING_KINDS if has_work[kind]]


def run_job(index: ProductIndex, kind: str, options: RunOptions = _DEFAULT_OPTIONS) -> JobOutcome:
    """Run the job in this process, and then any follow-up job that must not wait in a queue."""
    if kind == Job.Kind.IMAGES and not options.high_priority_only:
        _fan_out_encoding(index)
    previous_snapshot = load_index_state(index).snapshot if kind == Job.Kind.SNAPSHOT else None
    outcome = call_handler(index, kind, lambda *args: import_string(HANDLERS[kind])(*args), options)
    if outcome is JobOutcome.LOCKED:
        return outcome
    if kind == Job.Kind.INDEX:
        _encode_priority_images(index, options)
    elif kind == Job.Kind.SNAPSHOT and load_index_state(index).snapshot != previous_snapshot:
        _request_training_if_due(index)
        mark_pending(index, Job.Kind.ATTRIBUTES)  # Stays pending if another process runs it now.
        run_job(index, Job.Kind.ATTRIBUTES, options)
    return outcome


def dispatch_jobs(index: ProductIndex) -> None:
    """Mark the jobs that have work as pending and, if there are workers, submit the idle ones."""
    for kind in get_pending_jobs(load_index_state(index)):
        mark_pending(index, kind)
    _request_training_if_due(index)
    if not (backend := get_job_backend()).has_workers:
        return
    for job in Job.objects.filter(index=index.name, requested_at__isnull=False).order_by("id"):
        if not is_in_backoff(job) and (job.kind == Job.Kind.IMAGES or not job.leases.exists()):
            backend.submit(index, job.kind)


def run_pending_jobs(
    index: ProductIndex,
    *,
    timeout_seconds: float = math.inf,
    on_progress: ProgressCallback | None = None,
) -> bool:
    """Run indexing jobs here, alongside any workers, until none has work. False on timeout."""
    deadline = time.monotonic() + timeout_seconds
    # The first pass is unconditional, to detect new weights under an unchanged encoder name.
    initial_kinds = [Job.Kind.SCAN, Job.Kind.INDEX, Job.Kind.IMAGES]
    while time.monotonic() < deadline:
        reap_dead_leases()
        # Read before the pending jobs, so that an encoding run that ends in between is not missed.
        is_encoding = _count_encoding_workers(index) > 0
        kinds, initial_kinds = initial_kinds or get_pending_jobs(load_index_state(index)), []
        if not kinds and not is_encoding:
            indexing_jobs = Job.objects.filter(index=index.name, kind__in=INDEXING_KINDS)
            indexing_jobs.update(requested_at=None, failure_count=0, error="")
            dispatch_jobs(index)
            return True
        outcomes = [
            run_job(index, kind, RunOptions(deadline - time.monotonic(), on_progress=on_progress))
            for kind in kinds
        ]
        if all(outcome is JobOutcome.LOCKED for outcome in outcomes):
            time.sleep(POLL_INTERVAL_SECONDS)
    return False


def run_until_finished(
    index: ProductIndex, kind: str, on_progress: ProgressCallback | None = None
) -> None:
    """Run the job in this process. While another process holds its lease, poll its progress."""
    job = Job.objects.filter(index=index.name, kind=kind)
    while run_job(index, kind, RunOptions(on_progress=on_progress)) is not JobOutcome.FINISHED:
        if on_progress:
            on_progress(kind, *job.values_list("done_count", "total_count", "message").get())
        time.sleep(POLL_INTERVAL_SECONDS)


def _encode_priority_images(index: ProductIndex, options: RunOptions) -> None:
    """Encode the images of edited products ahead of any rebuild or import."""
    images = SourceImage.objects.filter(HIGH_PRIORITY, index=index.name, pending=True, lease=None)
    failing_job = Job.objects.filter(index=index.name, kind=Job.Kind.IMAGES, failure_count__gt=0)
    has_workers = get_job_backend().has_workers
    if images.exists() and not (has_workers and failing_job.exists()):
        # With workers, the row describes the regular runs, which may be on another machine.
        options = replace(options, high_priority_only=True, updates_job_row=not has_workers)
        with suppress(EncoderUnavailable):
            run_job(index, Job.Kind.IMAGES, options)


def _fan_out_encoding(index: ProductIndex) -> None:
    """Queue messages for idle workers, plus one for each busy worker, which may prefetch it."""
    backend = get_job_backend()
    images = SourceImage.objects.filter(index=index.name, pending=True, lease=None)
    if backend.has_workers and images[FAN_OUT_THRESHOLD:].exists():
        mark_pending(index, Job.Kind.IMAGES)
        backend.submit(index, Job.Kind.IMAGES, _count_encoding_workers(index) + 2)


def _count_encoding_workers(index: ProductIndex) -> int:
    return Lease.objects.filter(job__index=index.name, job__kind=Job.Kind.IMAGES).count()


def _request_training_if_due(index: ProductIndex) -> None:
    """Train when the catalog has doubled. `trained_group_count` is 0 for a new encoder."""
    state = load_index_state(index)
    if state.snapshot_group_count >= max(1, 2 * state.trained_group_count):
        with lock_index_state(index) as state:
            state.trained_group_count = state.snapshot_group_count
            for kind in TRAINING_KINDS:
                mark_pending(index, kind)
