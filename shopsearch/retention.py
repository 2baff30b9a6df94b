"""Delete expired sessions, rate limit counters, encode requests and orphaned uploads."""

import logging
import time
from contextlib import suppress
from datetime import timedelta

from django.core.files.storage import FileSystemStorage
from django.utils import timezone

from shopsearch.conf import get_private_storage, try_delete_file
from shopsearch.models import EncodeRequest, RequestCount, Session, Turn

logger = logging.getLogger(__name__)

UPLOAD_DIRECTORY = "uploads"  # In the private storage.
GRACE_PERIOD = timedelta(minutes=10)
CLEANUP_INTERVAL_SECONDS = 60
CLEANUP_SESSION_LIMIT = 50
# An upload is stored before its turn is committed, so a new one may have no turn yet.
ORPHAN_MIN_AGE = timedelta(hours=1)

_next_row_cleanup_at = 0.0
_next_upload_cleanup_at = 0.0


def delete_expired_rows(session_limit: int = 200) -> bool:
    """Delete at most `session_limit` sessions, and other expired rows. Return if more remain."""
    cutoff = timezone.now() - GRACE_PERIOD
    RequestCount.objects.filter(expires_at__lt=cutoff).delete()
    EncodeRequest.objects.filter(created__lt=cutoff).delete()
    session_ids = list(Session.objects.expired().values_list("pk", flat=True)[:session_limit])
    if session_ids:
        Session.objects.expired().filter(pk__in=session_ids).delete()
    return len(session_ids) == session_limit


def delete_orphaned_uploads() -> None:
    """Delete uploads older than `ORPHAN_MIN_AGE` that have no turn. Storage errors are logged."""
    storage, cutoff = get_private_storage(), timezone.now() - ORPHAN_MIN_AGE
    try:
        names = {f"{UPLOAD_DIRECTORY}/{name}" for name in storage.listdir(UPLOAD_DIRECTORY)[1]}
        if names:
            turns = Turn.objects.exclude(image_name="", rendering_name="").order_by()
            names.difference_update(*turns.values_list("image_name", "rendering_name"))
        for name in names:
            with suppress(FileNotFoundError):
                if storage.get_modified_time(name) < cutoff:
                    try_delete_file(name)
    except FileNotFoundError:  # Nothing has been uploaded yet.
        pass
    except Exception:
        logger.exception("Could not search the private storage for orphaned uploads.")


def delete_expired_if_due() -> None:
    """Delete one small batch during a request, for deployments without Celery beat."""
    global _next_row_cleanup_at, _next_upload_cleanup_at
    if time.monotonic() >= _next_row_cleanup_at:
        has_more = delete_expired_rows(CLEANUP_SESSION_LIMIT)
        _next_row_cleanup_at = time.monotonic() + (0 if has_more else CLEANUP_INTERVAL_SECONDS)
    if time.monotonic() >= _next_upload_cleanup_at:
        _next_upload_cleanup_at = time.monotonic() + ORPHAN_MIN_AGE.total_seconds()
        # Listing a remote storage is too slow for a request, and is left to the periodic task.
        if isinstance(get_private_storage(), FileSystemStorage):
            delete_orphaned_uploads()
