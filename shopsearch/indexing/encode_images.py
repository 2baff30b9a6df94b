"""The `IMAGES` job: any number of workers lease batches of image files and encode them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from shopsearch.conf import settings
from shopsearch.core.encoder import Encoder, EncoderUnavailable, get_encoder, pin_revision
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.images.files import ImageReadResult, get_thread_pool, read_source_image
from shopsearch.index import ProductIndex
from shopsearch.indexing.delta import record_delta
from shopsearch.indexing.feature_store import ensure_features
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.models import (
    HIGH_PRIORITY,
    LOW_PRIORITY,
    Change,
    IndexedProduct,
    IndexState,
    Lease,
    ProductImageLink,
    SourceImage,
)
from shopsearch.storage.index_state import begin_scan, load_index_state, lock_index_state

RECOUNT_INTERVAL_SECONDS = 5.0  # Other workers also reduce the number of pending images.


@dataclass(frozen=True)
class _ImageBatch:
    files: list[SourceImage]
    leased_at: datetime
    read_results: Iterator[ImageReadResult]  # Computed in the thread pool.


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    """Encode until no unleased image is pending, decoding the next batch concurrently."""
    state = load_index_state(index)
    model_id = pin_revision(str(settings.ENCODER), [state.target_encoder_id, state.encoder_id])
    encoder = get_encoder(model_id, settings.DEVICE)
    _set_target_encoder(index, encoder)
    context.update_job(device=encoder.device)
    pending_images = SourceImage.objects.filter(index=index.name, pending=True)
    new_edits = Change.objects.none()
    if context.options.high_priority_only:  # This run delays the next `INDEX` run.
        pending_images = pending_images.filter(HIGH_PRIORITY)
        new_edits = Change.objects.filter(HIGH_PRIORITY, index=index.name)
    pending_count, count_time = pending_images.count(), time.monotonic()
    total_count = max(context.job.total_count, pending_count)
    batch_size, is_paused = max(encoder.batch_size, 16), False
    batch = _lease_batch(index, context, batch_size)
    while batch:
        next_batch = None if is_paused else _lease_batch(index, context, batch_size)
        _process_batch(index, context.lease, encoder, batch)
        pending_count = max(0, pending_count - len(batch.files))
        if time.monotonic() > count_time + RECOUNT_INTERVAL_SECONDS:
            pending_count, count_time = pending_images.count(), time.monotonic()
            total_count = max(total_count, pending_count)
        context.report_progress(total_count - pending_count, total_count)
        batch, is_paused = next_batch, is_paused or context.should_pause() or new_edits.exists()
    return JobOutcome.PAUSED if is_paused else JobOutcome.FINISHED


def _set_target_encoder(index: ProductIndex, encoder: Encoder) -> None:
    """The current snapshot is served until every image has features from `encoder`."""
    if _is_target(load_index_state(index), encoder):
        return
    with lock_index_state(index) as state:
        if _is_target(state, encoder):
            return
        if state.target_encoder_id:
            begin_scan(state)
            SourceImage.objects.filter(index=index.name, lease__isnull=False).update(lease=None)
        state.target_encoder_id, state.target_format = encoder.model_id, IMAGE_FEATURE_FORMAT


def _is_target(state: IndexState, encoder: Encoder) -> bool:
    return (
        state.target_encoder_id == encoder.model_id and state.target_format == IMAGE_FEATURE_FORMAT
    )


def _lease_batch(index: ProductIndex, context: JobContext, batch_size: int) -> _ImageBatch | None:
    images = SourceImage.objects.filter(index=index.name, pending=True, lease=None).order_by("id")
    with lock_index_state(index):
        files = list(images.filter(HIGH_PRIORITY)[:batch_size])
        if not files and not context.options.high_priority_only:
            files = list(images.filter(LOW_PRIORITY)[:batch_size])
        SourceImage.objects.filter(id__in=[file.id for file in files]).update(lease=context.lease)
    if not files:
        return None
    return _ImageBatch(files, timezone.now(), get_thread_pool().map(read_source_image, files))


def _process_batch(index: ProductIndex, lease: Lease, encoder: Encoder, batch: _ImageBatch) -> None:
    results = list(batch.read_results)
    images = {result.digest: result.image for result in results if result.image}
    state = load_index_state(index)
    errors = ensure_features(index, lease, encoder, images, state.rebuild_started_at)
    if state.snapshot and state.encoder_id != encoder.model_id:
        # New images must also be searchable while the previous encoder's snapshot is served.
        with suppress(EncoderUnavailable):
            ensure_features(index, lease, get_encoder(state.encoder_id, settings.DEVICE), images)

    with lock_index_state(index) as state:
        if not _is_target(state, encoder):
            raise EncoderUnavailable(
                f"Another process is indexing with {state.target_encoder_id}. "
                "Restart every worker with the same settings."
            )
        changed_ids = []
        for file, result in zip(batch.files, results, strict=True):
            is_updated = SourceImage.objects.filter(id=file.id, lease=lease).update(
                file_signature=result.file_signature,
                digest=result.digest,
                error=result.error or errors.get(result.digest, ""),
                read_at=batch.leased_at,
                pending=False,
                high_priority=False,
                lease=None,
            )
            if is_updated and (file.read_at is None or file.error or file.digest != result.digest):
                changed_ids.append(file.id)
        product_ids = ProductImageLink.objects.filter(image__in=changed_ids).values("product")
        group_keys = IndexedProduct.objects.filter(id__in=product_ids).values_list(
            "group", flat=True
        )
        record_delta(state, set(group_keys), high_priority=batch.files[0].high_priority)
