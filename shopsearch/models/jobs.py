"""The job queue. These rows are authoritative; a broker message only notifies a worker."""

import uuid

from django.db import models
from django.utils.translation import gettext_lazy as _


class Job(models.Model):
    class Kind(models.TextChoices):
        SCAN = "scan", _("Look for changes")
        INDEX = "index", _("Read changed products")
        IMAGES = "photos", _("Encode photos")
        SNAPSHOT = "snapshot", _("Publish a snapshot")
        ATTRIBUTES = "attributes", _("Train attributes")
        SKETCH = "sketch", _("Train the sketch model")
        BEHAVIOR = "behavior", _("Learn from shoppers")
        POLICY = "policy", _("Train the prompt policy")

    index = models.CharField(max_length=64)
    kind = models.CharField(max_length=20, choices=Kind)
    # Set while the job is waiting for a worker.
    requested_at = models.DateTimeField(null=True)
    # Set while a message for the job is in the broker's queue.
    sent_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    failure_count = models.PositiveIntegerField(default=0)
    error = models.TextField(default="")
    progressed_at = models.DateTimeField(null=True)
    done_count = models.BigIntegerField(default=0)
    total_count = models.BigIntegerField(default=0)
    message = models.TextField(default="")
    device = models.CharField(max_length=40, default="")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["index", "kind"], name="shopsearch_one_job")]

    def __str__(self) -> str:
        return f"{self.index}: {self.kind}"


class Lease(models.Model):
    """A process's renewable lock on a job. Deleting it releases the rows that reference it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    job = models.ForeignKey(Job, models.CASCADE, related_name="leases")
    # Constant for an exclusive job, so that the unique constraint admits only one lease.
    lock_key = models.CharField(max_length=32)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    renewed_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["job", "lock_key"], name="shopsearch_lease_lock_key")
        ]

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"
