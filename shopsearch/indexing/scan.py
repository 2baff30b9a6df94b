"""The `SCAN` job: compare the product table with the index, for changes that sent no signal."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from shopsearch import presentation
from shopsearch.images.files import filter_modified
from shopsearch.index import ProductIndex
from shopsearch.indexing.documents import build_documents, filter_keys
from shopsearch.indexing.source_images import requeue_images
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.models import (
    EncodedImage,
    IndexedProduct,
    IndexState,
    ProductImageLink,
    SourceImage,
)
from shopsearch.storage.change_log import record_changes
from shopsearch.storage.index_state import begin_scan, is_rebuilding, lock_index_state

type BatchCheck = Callable[[ProductIndex, IndexState, list[str]], None]

BATCH_SIZE = 500
# A product that is hidden and shown again within this time needs no image re-encoded.
UNUSED_IMAGE_RETENTION = timedelta(days=7)


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    with lock_index_state(index) as state:
        if state.scanned_at is None and state.scan_position is None:
            begin_scan(state)
    # Each phase paginates one table by an indexed column.
    phases: list[tuple[QuerySet[Any], str, BatchCheck]] = [
        (index.get_queryset(), "pk", _detect_changes),
        (IndexedProduct.objects.filter(index=index.name), "key", _detect_deletions),
        (SourceImage.objects.filter(index=index.name), "name", _check_images),
    ]
    total_count = sum(phase[0].count() for phase in phases)
    while position := state.scan_position:
        rows, column, check_batch = phases[position["phase"]]
        if position["after"] is not None:
            rows = rows.filter(**{f"{column}__gt": position["after"]})
        values = rows.order_by(column).values_list(column, flat=True)[:BATCH_SIZE]
        if batch := list(map(str, values)):
            check_batch(index, state, batch)
            step = {"after": batch[-1], "done": position["done"] + len(batch)}
        else:
            step = {"after": None, "phase": position["phase"] + 1}
        with lock_index_state(index) as state:
            if state.scan_position == position:  # Otherwise the scan was restarted.
                _set_position(state, position | step, len(phases))
        context.report_progress(position["done"], max(total_count, position["done"]))
        if state.scan_position and context.should_pause():
            return JobOutcome.PAUSED
    return JobOutcome.FINISHED


def _set_position(state: IndexState, position: dict[str, Any], phase_count: int) -> None:
    if position["phase"] < phase_count:
        state.scan_position = position
        return
    state.scan_position, state.scanned_at = None, timezone.now()
    if position["check_files"] or state.files_checked_at is None:
        state.files_checked_at = state.scanned_at


def _detect_changes(index: ProductIndex, state: IndexState, keys: list[str]) -> None:
    rows = IndexedProduct.objects.filter(index=index.name, key__in=keys)
    fingerprints = dict(rows.values_list("key", "fingerprint"))
    documents = build_documents(index, list(fingerprints))
    unchanged_keys = {k for k in documents if documents[k].fingerprint == fingerprints.get(k)}
    changed_keys = [key for key in dict.fromkeys(keys) if key not in unchanged_keys]
    record_changes(index, changed_keys, high_priority=False)


def _detect_deletions(index: ProductIndex, state: IndexState, keys: list[str]) -> None:
    record_changes(index, set(keys) - filter_keys(index.get_queryset(), keys), high_priority=False)
    presentation.recheck_errors(index, keys)


def _check_images(index: ProductIndex, state: IndexState, names: list[str]) -> None:
    ids = SourceImage.objects.filter(index=index.name, name__in=names).values_list("pk", flat=True)
    images = SourceImage.objects.filter(pk__in=list(ids))
    is_used = Exists(ProductImageLink.objects.filter(image=OuterRef("pk")))
    now = timezone.now()
    with lock_index_state(index):
        images.filter(is_used, unused_since__isnull=False).update(unused_since=None)
        images.filter(~is_used, unused_since=None).update(unused_since=now)
        # A rebuild skips unused images, so they must not be reused with outdated features.
        cutoff = now if is_rebuilding(state) else now - UNUSED_IMAGE_RETENTION
        images.filter(unused_since__lte=cutoff).delete()

    features = EncodedImage.objects.filter(
        digest=OuterRef("digest"),
        encoder_id=state.target_encoder_id,
        format=state.target_format,
        encoded_at__isnull=False,
    )
    processed_images = images.filter(is_used, pending=False)
    stale_images = set(processed_images.exclude(digest="").filter(~Exists(features)))
    if state.rebuild_started_at:
        stale_images |= set(images.filter(read_at__lt=state.rebuild_started_at, pending=False))
    check_all = state.scan_position and state.scan_position["check_files"]
    candidates = processed_images if check_all else processed_images.exclude(error="")
    stale_images |= set(filter_modified(set(candidates) - stale_images))
    requeue_images(stale_images, high_priority=False)
