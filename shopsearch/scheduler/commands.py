"""The operations that staff start from the Status page and from management commands."""

from collections.abc import Sequence

from django.utils import timezone

from shopsearch.index import ProductIndex
from shopsearch.jobs.queue import mark_pending
from shopsearch.models import IndexedProduct, Job, SourceImage
from shopsearch.scheduler.dispatch import dispatch_jobs
from shopsearch.storage.change_log import record_changes
from shopsearch.storage.index_state import begin_scan, lock_index_state


def start_jobs(index: ProductIndex, kinds: Sequence[str]) -> None:
    """Submit the jobs to the workers, resetting any backoff."""
    for kind in kinds:
        mark_pending(index, kind)
    jobs = Job.objects.filter(index=index.name, kind__in=kinds)
    jobs.update(failure_count=0, error="", sent_at=None)
    dispatch_jobs(index)


def request_update(index: ProductIndex, *, rebuild: bool = False) -> None:
    """Request a full scan. `rebuild` re-encodes every image, or joins the rebuild in progress."""
    with lock_index_state(index) as state:
        begin_scan(state, check_files=True)
        if rebuild:
            state.rebuild_started_at = state.rebuild_started_at or timezone.now()


def retry_failures(index: ProductIndex, file_id: int | None = None) -> None:
    """Requeue the failed image `file_id` or, by default, every failed image and product."""
    images = SourceImage.objects.filter(index=index.name).exclude(error="")
    if file_id is None:
        products = IndexedProduct.objects.filter(index=index.name).exclude(error="")
        record_changes(index, products.values_list("key", flat=True), high_priority=False)
    else:
        images = images.filter(id=file_id)
    images.update(pending=True, high_priority=file_id is not None, lease=None)
