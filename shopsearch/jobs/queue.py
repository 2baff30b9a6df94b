"""Request a run of a job."""

import itertools
import threading

from django.db import router, transaction
from django.utils import timezone

from shopsearch.index import ProductIndex
from shopsearch.jobs.backends import get_job_backend
from shopsearch.models import Job

INDEXING_KINDS = (Job.Kind.SCAN, Job.Kind.INDEX, Job.Kind.IMAGES, Job.Kind.SNAPSHOT)
# In dependency order: the policy is trained against the other models.
TRAINING_KINDS = (Job.Kind.ATTRIBUTES, Job.Kind.SKETCH, Job.Kind.BEHAVIOR, Job.Kind.POLICY)

_sequence = itertools.count()
_last_submissions = threading.local()


def enqueue_job(index: ProductIndex, kind: str, using: str | None = None) -> None:
    """Submit the job when the transaction on `using` commits, once however often it is called."""
    request_number, key = next(_sequence), f"{index.name} {kind}"

    def submit_job() -> None:
        if vars(_last_submissions).get(key, -1) < request_number:
            vars(_last_submissions)[key] = next(_sequence)
            mark_pending(index, kind)
            get_job_backend().submit(index, kind)

    transaction.on_commit(submit_job, using or router.db_for_write(Job), robust=True)


def mark_pending(index: ProductIndex, kind: str) -> None:
    """Set `Job.requested_at` without submitting the job to the backend."""
    Job.objects.bulk_create([Job(index=index.name, kind=kind)], ignore_conflicts=True)
    idle_job = Job.objects.filter(index=index.name, kind=kind, requested_at=None)
    idle_job.update(requested_at=timezone.now())
