"""The status of one job. The field names and the states appear in `--json` output."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from shopsearch.jobs.backends import get_job_backend, get_queue_name
from shopsearch.jobs.broker import get_celery_app
from shopsearch.jobs.leases import is_dead
from shopsearch.models import Job, Lease

UNCONSUMED_AFTER = timedelta(seconds=30)
STALLED_AFTER = timedelta(minutes=15)
STATE_LABELS = {
    "running": _("Running"),
    "waiting": _("Waiting"),
    "untaken": _("No worker takes it"),
    "stalled": _("Stalled"),
    "failed": _("Failed"),
    "done": _("Done"),
    "idle": _("Not run yet"),
}
_PROBLEM_MESSAGES = {
    "untaken": _(
        "No worker is taking jobs from the queue “%(queue)s”. Check that the broker is up, "
        "and start one: celery -A yourproject worker -Q %(queue)s"
    ),
    "stalled": _("“%(label)s” has stalled: its worker has died or is making no progress."),
    "failed": _("“%(label)s” failed: %(error)s"),
}


@dataclass(frozen=True)
class JobStatus:
    kind: str
    label: str
    state: str  # A key of STATE_LABELS.
    done: int
    total: int
    note: str
    error: str
    queue: str
    workers: list[str]
    finished: datetime | None

    @property
    def state_label(self) -> str:
        return str(STATE_LABELS[self.state])


def get_job_status(job: Job) -> JobStatus:
    leases, app = list(job.leases.all()) if job.pk else [], get_celery_app()
    return JobStatus(
        kind=job.kind,
        label=str(Job.Kind(job.kind).label),
        state=_get_state(job, leases),
        done=job.done_count,
        total=job.total_count,
        note=job.message,
        error=job.error,
        queue=get_queue_name(job.kind) or (app.conf.task_default_queue if app else ""),
        workers=[str(lease) for lease in leases],
        finished=job.finished_at,
    )


def get_job_problems(jobs: list[JobStatus]) -> list[str]:
    return [
        _PROBLEM_MESSAGES[job.state] % {"queue": job.queue, "label": job.label, "error": job.error}
        for job in jobs
        if job.state in _PROBLEM_MESSAGES
    ]


def _get_state(job: Job, leases: list[Lease]) -> str:
    now = timezone.now()
    if leases:
        is_stalled = (job.progressed_at or now) < now - STALLED_AFTER
        return "stalled" if is_stalled or all(map(is_dead, leases)) else "running"
    if job.error:
        return "failed"
    if not job.requested_at:
        return "done" if job.finished_at else "idle"
    is_overdue = job.requested_at < now - UNCONSUMED_AFTER and get_job_backend().has_workers
    return "untaken" if is_overdue and not _has_active_worker(job.kind) else "waiting"


def _has_active_worker(kind: str) -> bool:
    """Whether any job on the queue of `kind` has run within `UNCONSUMED_AFTER`."""
    kinds = [other for other in Job.Kind if get_queue_name(other) == get_queue_name(kind)]
    cutoff = timezone.now() - UNCONSUMED_AFTER
    is_active = Q(leases__renewed_at__gt=cutoff) | Q(progressed_at__gt=cutoff)
    return Job.objects.filter(is_active, kind__in=kinds).exists()
