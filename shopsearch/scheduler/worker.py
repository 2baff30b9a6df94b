"""The consumer of `CeleryBackend`: run one time slice of a job for each message."""

from dataclasses import replace
from datetime import datetime

from shopsearch.index import ProductIndex, get_indexes
from shopsearch.jobs.backends import get_queue_name
from shopsearch.jobs.leases import reap_dead_leases
from shopsearch.jobs.queue import TRAINING_KINDS
from shopsearch.jobs.runner import RunOptions, is_in_backoff
from shopsearch.models import HIGH_PRIORITY, Change, Job
from shopsearch.scheduler.dispatch import dispatch_jobs, run_job

INDEXING_OPTIONS = RunOptions(time_limit_seconds=20, preemptible=True)
TRAINING_OPTIONS = RunOptions(time_limit_seconds=180, preemptible=True)


def handle_message(index: ProductIndex, kind: str, sent_at: datetime) -> None:
    """Idempotent: a duplicate message finds that the job is not pending."""
    row = Job.objects.filter(index=index.name, kind=kind)
    row.filter(sent_at=sent_at).update(sent_at=None)
    try:
        if kind != Job.Kind.INDEX and get_queue_name(kind) == get_queue_name(Job.Kind.INDEX):
            _run_priority_jobs()
        reap_dead_leases()
        job = row.first()
        # Further workers may join an image encoding job after `requested_at` is cleared.
        if job and (job.requested_at or kind == Job.Kind.IMAGES) and not is_in_backoff(job):
            run_job(index, kind, TRAINING_OPTIONS if kind in TRAINING_KINDS else INDEXING_OPTIONS)
    finally:
        dispatch_jobs(index)


def _run_priority_jobs() -> None:
    """Index high-priority changes now: their messages may be queued behind long-running jobs."""
    for index in get_indexes():
        job = Job.objects.filter(index=index.name, kind=Job.Kind.INDEX, failure_count=0)
        if job.exists() and Change.objects.filter(HIGH_PRIORITY, index=index.name).exists():
            run_job(index, Job.Kind.INDEX, replace(INDEXING_OPTIONS, high_priority_only=True))
            dispatch_jobs(index)
