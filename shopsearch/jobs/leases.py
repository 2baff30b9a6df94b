"""Leases record which process runs a job, and expire if that process dies."""

import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import psutil
from django.db import Error, IntegrityError, connections
from django.db.models import F
from django.utils import timezone

from shopsearch.exceptions import LeaseLostError
from shopsearch.models import Job, Lease
from shopsearch.storage.index_state import open_transaction

RENEW_INTERVAL_SECONDS = 5.0
LEASE_TIMEOUT = timedelta(seconds=60)

_PID_NAMESPACE = Path("/proc/self/ns/pid")
_held_lease_ids: set[uuid.UUID] = set()


def get_host_id() -> str:
    """Identify this PID namespace. Containers can share a host name but have separate PIDs."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{_PID_NAMESPACE.stat().st_ino}"
    return socket.gethostname()


@contextmanager
def acquire_lease(job: Job, *, shared: bool) -> Iterator[Lease | None]:
    """Yield a lease that is renewed until exit, or None if another process holds `job`."""
    lease = Lease(job=job, host=get_host_id(), pid=os.getpid(), renewed_at=timezone.now())
    lease.lock_key = lease.id.hex if shared else ""
    released = threading.Event()
    _held_lease_ids.add(lease.id)
    try:
        if not _try_insert(lease):
            yield None
            return
        threading.Thread(target=_renew_lease, args=(lease.id, released), daemon=True).start()
        try:
            yield lease
        finally:
            Lease.objects.filter(id=lease.id).delete()
    finally:
        released.set()
        _held_lease_ids.discard(lease.id)


def verify_lease(lease: Lease) -> None:
    if not Lease.objects.filter(id=lease.id).exists():
        raise LeaseLostError(
            f"Lease {lease.id} on job {lease.job_id} no longer exists; "
            f"leases expire {LEASE_TIMEOUT.seconds} s after their last renewal."
        )


def is_dead(lease: Lease) -> bool:
    """Whether `lease` has timed out, or belongs to a process on this host that has exited."""
    if lease.renewed_at < timezone.now() - LEASE_TIMEOUT:
        return True
    if lease.host != get_host_id():
        return False
    if lease.pid == os.getpid():
        return lease.id not in _held_lease_ids
    try:
        return bool(psutil.Process(lease.pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def reap_dead_leases() -> None:
    """Delete dead leases, which releases their rows, and mark their jobs failed and pending."""
    for lease in filter(is_dead, Lease.objects.all()):
        now = timezone.now()
        with open_transaction():
            # The no-op update locks the row, and misses a lease released or renewed meanwhile.
            row = Lease.objects.filter(id=lease.id, renewed_at=lease.renewed_at)
            if row.update(renewed_at=lease.renewed_at):
                row.delete()
                Job.objects.filter(id=lease.job_id).update(
                    requested_at=now,
                    failed_at=now,
                    failure_count=F("failure_count") + 1,
                    error=f"Worker {lease} exited or stopped renewing its lease.",
                )


def _try_insert(lease: Lease) -> bool:
    try:
        with open_transaction():
            lease.save(force_insert=True)
    except IntegrityError:
        return False
    return True


def _renew_lease(lease_id: uuid.UUID, released: threading.Event) -> None:
    while not released.wait(RENEW_INTERVAL_SECONDS):
        with suppress(Error):  # The database may be restarting; the next renewal reconnects.
            Lease.objects.filter(id=lease_id).update(renewed_at=timezone.now())
        connections.close_all()
