"""The periodic task: recover from missed signals, lost messages, dead workers and lost files."""

import logging
from datetime import datetime, timedelta

from celery.exceptions import SoftTimeLimitExceeded
from django.utils import timezone

from shopsearch import retention
from shopsearch.conf import settings
from shopsearch.core.index.snapshot import InvalidSnapshotError
from shopsearch.index import ProductIndex, get_indexes
from shopsearch.jobs.leases import reap_dead_leases
from shopsearch.jobs.queue import mark_pending
from shopsearch.models import IndexState, Job, Session
from shopsearch.scheduler.dispatch import dispatch_jobs
from shopsearch.serving.catalog_cache import COLOR_NAMES_ARTIFACT, record_snapshot_error
from shopsearch.serving.policy import POLICY_ARTIFACT
from shopsearch.serving.sketch_models import GENERATOR_ARTIFACT, MATCHER_ARTIFACT, SAMPLES_ARTIFACT
from shopsearch.storage.artifacts import delete_artifact, is_artifact_lost
from shopsearch.storage.index_state import (
    begin_scan,
    load_index_state,
    lock_index_state,
    open_transaction,
)
from shopsearch.storage.snapshots import verify_snapshot

logger = logging.getLogger(__name__)

FILE_CHECK_INTERVAL = timedelta(days=1)  # A remote storage takes one billed request per image.
BEHAVIOR_FIT_INTERVAL = timedelta(days=1)
# The job that trains each kind of served artifact.
ARTIFACT_JOBS = {
    COLOR_NAMES_ARTIFACT: Job.Kind.ATTRIBUTES,
    POLICY_ARTIFACT: Job.Kind.POLICY,
    **dict.fromkeys((MATCHER_ARTIFACT, GENERATOR_ARTIFACT, SAMPLES_ARTIFACT), Job.Kind.SKETCH),
}


def reconcile_indexes() -> None:
    reap_dead_leases()
    for index in get_indexes():
        _begin_scan_if_due(index)
        check_snapshot(index)
        check_models(index)
        _request_behavior_fit_if_due(index)
        dispatch_jobs(index)
    delete_expired_data()


def delete_expired_data() -> None:
    while retention.delete_expired_rows():
        pass
    retention.delete_orphaned_uploads()


def check_snapshot(index: ProductIndex) -> None:
    """Set `snapshot_error` if a snapshot file is missing or has the wrong size."""
    state = load_index_state(index)
    try:
        verify_snapshot(state.snapshot, state.file_sizes)
    except InvalidSnapshotError as error:
        record_snapshot_error(state, error)
    except SoftTimeLimitExceeded:
        raise
    except Exception:  # Exception types depend on the storage backend.
        logger.exception("Checking snapshot %s in the private storage failed.", state.snapshot)


def check_models(index: ProductIndex) -> None:
    """Delete each artifact whose file is missing or damaged, and request its training."""
    checked_state = load_index_state(index)
    try:
        lost_kinds = find_lost_artifacts(checked_state)
    except SoftTimeLimitExceeded:
        raise
    except Exception:  # Exception types depend on the storage backend.
        logger.exception("Checking the artifacts of %s in the private storage failed.", index.name)
        return
    for kind in lost_kinds:
        with open_transaction():
            with lock_index_state(index) as state:
                was_replaced = state.artifacts.get(kind) != checked_state.artifacts[kind]
            if not was_replaced:
                delete_artifact(index, kind)
                mark_pending(index, ARTIFACT_JOBS[kind])


def find_lost_artifacts(state: IndexState) -> list[str]:
    entries = state.artifacts
    return [kind for kind in ARTIFACT_JOBS if kind in entries and is_artifact_lost(entries[kind])]


def get_next_scan_time(state: IndexState) -> datetime | None:
    """The interval grows with the catalog, so that scans use a small share of one worker."""
    if state.scan_position or state.scanned_at is None or settings.RESCAN_MINUTES is None:
        return None
    minutes = settings.RESCAN_MINUTES * max(1, state.snapshot_group_count / 100_000)
    return state.scanned_at + timedelta(minutes=minutes)


def _request_behavior_fit_if_due(index: ProductIndex) -> None:
    cutoff = timezone.now() - BEHAVIOR_FIT_INTERVAL
    recent_fit = Job.objects.filter(
        index=index.name, kind=Job.Kind.BEHAVIOR, finished_at__gt=cutoff
    )
    recent_sessions = Session.objects.filter(index=index.name, updated__gt=cutoff)
    if not recent_fit.exists() and recent_sessions.exists():
        mark_pending(index, Job.Kind.BEHAVIOR)


def _begin_scan_if_due(index: ProductIndex) -> None:
    with lock_index_state(index) as state:
        now, scan_time = timezone.now(), get_next_scan_time(state)
        if scan_time and scan_time <= now:
            begin_scan(
                state, check_files=(state.files_checked_at or now) < now - FILE_CHECK_INTERVAL
            )
            mark_pending(index, Job.Kind.IMAGES)  # Detects new weights under the same encoder name.
