"""Call a job handler under a lease, and record its progress and outcome in the `Job` row."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Any

from django.conf import settings as django_settings
from django.db.models import F
from django.utils import timezone, translation

from shopsearch.index import ProductIndex
from shopsearch.jobs.backends import get_queue_name
from shopsearch.jobs.leases import acquire_lease, reap_dead_leases
from shopsearch.jobs.queue import INDEXING_KINDS, TRAINING_KINDS, mark_pending
from shopsearch.models import Job, Lease
from shopsearch.storage.index_state import clear_state_cache

type ProgressCallback = Callable[[str, int, int, str], None]  # kind, done, total, message
type JobHandler = Callable[[ProductIndex, JobContext], JobOutcome]

MIN_SLICE_SECONDS = 3.0  # A run is not preempted before this.
PREEMPT_AFTER = timedelta(seconds=1)  # How long a higher-priority job waits before it preempts.


class JobOutcome(Enum):
    FINISHED = auto()
    PAUSED = auto()  # The handler saved its position, and the job stays pending.
    LOCKED = auto()  # Another process holds the lease, so the handler was not called.


@dataclass(frozen=True)
class RunOptions:
    time_limit_seconds: float = math.inf
    preemptible: bool = False  # True on a Celery worker, whose queue may hold other jobs.
    high_priority_only: bool = False
    updates_job_row: bool = True
    on_progress: ProgressCallback | None = None


class JobContext:
    def __init__(self, job: Job, lease: Lease, options: RunOptions) -> None:
        self.job, self.lease, self.options = job, lease, options
        self._start_time = time.monotonic()
        self._last_report_time = self._last_check_time = -math.inf
        self._is_preempted = False

    def report_progress(self, done_count: int, total_count: int, message: str = "") -> None:
        if self.options.on_progress:
            self.options.on_progress(self.job.kind, done_count, total_count, message)
        if done_count >= total_count > 0 or time.monotonic() - self._last_report_time >= 1:
            self._last_report_time = time.monotonic()
            counts = {"done_count": done_count, "total_count": total_count}
            self.update_job(**counts, message=str(message), progressed_at=timezone.now())

    def update_job(self, **fields: Any) -> None:
        if self.options.updates_job_row:
            Job.objects.filter(id=self.job.id).update(**fields)

    def should_pause(self) -> bool:
        """Whether the handler should save its position and return `JobOutcome.PAUSED`."""
        now = time.monotonic()
        elapsed_seconds = now - self._start_time
        can_preempt = self.options.preemptible and elapsed_seconds >= MIN_SLICE_SECONDS
        if can_preempt and now - self._last_check_time >= 1:
            self._last_check_time = now
            self._is_preempted = self._is_preempted or self._is_blocking_queue()
        return self._is_preempted or elapsed_seconds >= self.options.time_limit_seconds

    def _is_blocking_queue(self) -> bool:
        kind, queue_name = self.job.kind, get_queue_name(self.job.kind)
        is_training = kind in TRAINING_KINDS
        priority_kinds = {*INDEXING_KINDS, Job.Kind.ATTRIBUTES} if is_training else {Job.Kind.INDEX}
        return Job.objects.filter(
            kind__in=[k for k in priority_kinds if k != kind and get_queue_name(k) == queue_name],
            requested_at__lt=timezone.now() - PREEMPT_AFTER,
            failure_count=0,
            leases=None,
        ).exists()


def call_handler(
    index: ProductIndex, kind: str, handler: JobHandler, options: RunOptions
) -> JobOutcome:
    reap_dead_leases()
    job = Job.objects.get_or_create(index=index.name, kind=kind)[0]
    with acquire_lease(job, shared=kind == Job.Kind.IMAGES) as lease:
        if lease is None:
            return JobOutcome.LOCKED
        context = JobContext(job, lease, options)
        # Cleared first, so that a request during the run causes another run.
        context.update_job(requested_at=None, progressed_at=timezone.now())
        clear_state_cache()
        outcome = JobOutcome.PAUSED
        try:
            # Indexed text must not depend on the active language of the request that saved it.
            with translation.override(django_settings.LANGUAGE_CODE):
                outcome = handler(index, context)
        except Exception as error:
            message, failure_count = f"{type(error).__name__}: {error}", F("failure_count") + 1
            context.update_job(failed_at=timezone.now(), failure_count=failure_count, error=message)
            raise
        finally:
            if outcome is JobOutcome.PAUSED and options.updates_job_row:
                mark_pending(index, kind)
        fields: dict[str, Any] = {"failure_count": 0, "error": ""}
        if outcome is JobOutcome.FINISHED:
            fields.update(finished_at=timezone.now(), done_count=0, total_count=0, message="")
        context.update_job(**fields)
        return outcome


def is_in_backoff(job: Job) -> bool:
    """From the second consecutive failure, retries back off exponentially, up to ten minutes."""
    if job.failure_count < 2 or job.failed_at is None:
        return False
    backoff_seconds = min(600, 2 ** min(job.failure_count + 1, 10))
    return timezone.now() < job.failed_at + timedelta(seconds=backoff_seconds)
