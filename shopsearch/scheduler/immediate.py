"""The consumer of `ImmediateBackend`: run short jobs now, and leave the rest to the commands."""

import logging
import threading

from django.db import connections

from shopsearch.index import ProductIndex
from shopsearch.indexing.publish_snapshot import needs_snapshot
from shopsearch.jobs.runner import JobOutcome, RunOptions, is_in_backoff
from shopsearch.models import HIGH_PRIORITY, Change, Job
from shopsearch.scheduler.dispatch import run_job
from shopsearch.storage.index_state import load_index_state

logger = logging.getLogger(__name__)

# A save blocks on a snapshot of at most this many groups, which takes a few seconds.
MAX_BLOCKING_GROUP_COUNT = 10_000

_rebuild_threads: dict[str, threading.Thread] = {}  # By index name.


def handle_request(index: ProductIndex, kind: str) -> None:
    """The loops also serve requests from other processes that found the job locked."""
    state = load_index_state(index)
    if state.snapshot_error:
        _start_rebuild(index)
    if state.snapshot and kind == Job.Kind.INDEX:
        changes = Change.objects.filter(HIGH_PRIORITY, index=index.name)
        options = RunOptions(high_priority_only=True)
        while changes.exists() and run_job(index, kind, options) is JobOutcome.FINISHED:
            pass
        is_small = state.snapshot_group_count <= MAX_BLOCKING_GROUP_COUNT
        if is_small and not state.snapshot_error and needs_snapshot(load_index_state(index)):
            run_job(index, Job.Kind.SNAPSHOT)
    elif state.snapshot and kind == Job.Kind.ATTRIBUTES:
        pending_job = Job.objects.filter(index=index.name, kind=kind, requested_at__isnull=False)
        while pending_job.exists() and run_job(index, kind) is JobOutcome.FINISHED:
            pass


def wait_for_rebuilds() -> None:
    for thread in list(_rebuild_threads.values()):
        thread.join()


def _start_rebuild(index: ProductIndex) -> None:
    """Run the snapshot job in a background thread. Its lease excludes concurrent rebuilds."""
    thread = _rebuild_threads.get(index.name)
    job = Job.objects.filter(index=index.name, kind=Job.Kind.SNAPSHOT).first()
    if not (thread and thread.is_alive()) and not (job and is_in_backoff(job)):
        thread = threading.Thread(
            target=_rebuild_snapshot, args=(index,), name="shopsearch-rebuild"
        )
        thread.start()
        _rebuild_threads[index.name] = thread


def _rebuild_snapshot(index: ProductIndex) -> None:
    try:
        run_job(index, Job.Kind.SNAPSHOT)
    except Exception:
        logger.exception("Rebuilding the snapshot of index %s failed.", index.name)
    finally:
        connections.close_all()
