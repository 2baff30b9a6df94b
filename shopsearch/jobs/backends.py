"""Where a pending job runs: on a Celery worker, or in this process if there is no broker."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string

from shopsearch.conf import settings
from shopsearch.index import ProductIndex
from shopsearch.jobs import broker
from shopsearch.models import Job

TASK_NAME = "shopsearch.run_job"
RESEND_AFTER = timedelta(seconds=45)  # An unconsumed message this old is assumed lost.
_GPU_KINDS = (
    Job.Kind.IMAGES,
    Job.Kind.ATTRIBUTES,
    Job.Kind.SKETCH,
    Job.Kind.BEHAVIOR,
    Job.Kind.POLICY,
)


class CeleryBackend:
    has_workers = True

    def submit(self, index: ProductIndex, kind: str, copy_count: int = 1) -> None:
        """Send the job's message, unless one is already queued."""
        now = timezone.now()
        job = Job.objects.filter(index=index.name, kind=kind)
        if job.filter(Q(sent_at=None) | Q(sent_at__lt=now - RESEND_AFTER)).update(sent_at=now):
            args = [index.name, str(kind), now.isoformat()]
            if not broker.send_task(TASK_NAME, args, get_queue_name(kind), copy_count):
                job.filter(sent_at=now).update(sent_at=None)


class ImmediateBackend:
    has_workers = False

    def submit(self, index: ProductIndex, kind: str, copy_count: int = 1) -> None:
        # By name, like a Celery task, because the scheduler is in a higher layer.
        import_string("shopsearch.scheduler.immediate.handle_request")(index, kind)


def get_job_backend() -> CeleryBackend | ImmediateBackend:
    return CeleryBackend() if broker.get_celery_app() else ImmediateBackend()


def get_queue_name(kind: str) -> str | None:
    """Return the Celery queue for `kind`, or None to use the project's task routing."""
    return (settings.GPU_QUEUE if kind in _GPU_KINDS else None) or settings.QUEUE
