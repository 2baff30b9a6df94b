"""The `SNAPSHOT` job: write all indexed rows as a new snapshot, and switch to it atomically."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from shopsearch.core.index.snapshot import Document, Segment, has_current_terms, write_snapshot
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.index import ProductIndex
from shopsearch.indexing.delta import needs_merge
from shopsearch.jobs.leases import LEASE_TIMEOUT, verify_lease
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.models import (
    ChangedGroup,
    EncodedImage,
    IndexedProduct,
    IndexState,
    SourceImage,
    generate_revision,
)
from shopsearch.storage.documents import BATCH_SIZE, iter_documents
from shopsearch.storage.index_state import is_caught_up, is_rebuilding, lock_index_state
from shopsearch.storage.snapshots import delete_snapshots, store_snapshot

MAX_PUBLISH_INTERVAL = timedelta(minutes=15)  # While an import keeps the change log non-empty.


def needs_snapshot(state: IndexState) -> bool:
    if state.snapshot_error:
        return True
    if not state.snapshot:
        return is_caught_up(state)
    has_changes = bool(state.unpublished_change_count) or needs_merge(state)
    is_outdated = is_rebuilding(state) or not has_current_terms(state.file_sizes)
    if (has_changes or is_outdated) and is_caught_up(state):
        return True
    now = timezone.now()
    return has_changes and (state.published_at or now) < now - MAX_PUBLISH_INTERVAL


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    """Rows may change while they are read; the new snapshot's delta covers those changes."""
    with lock_index_state(index) as initial_state:
        if not needs_snapshot(initial_state):
            return JobOutcome.FINISHED
        is_complete = is_caught_up(initial_state)
    encoder_id = initial_state.target_encoder_id if is_complete else initial_state.encoder_id
    total_count, group_count = IndexedProduct.objects.filter(index=index.name).count(), 0

    def iter_with_progress() -> Iterator[Document]:
        nonlocal group_count
        previous_group_key = None
        for done_count, document in enumerate(iter_documents(index, encoder_id)):
            group_count += document.group_key != previous_group_key
            previous_group_key = document.group_key
            if done_count % BATCH_SIZE == 0:
                context.report_progress(done_count, max(done_count, total_count))
            yield document

    def write_and_validate(directory: Path) -> None:
        write_snapshot(directory, iter_with_progress(), encoder_id)
        Segment.open(directory)

    # First free the disk space of older snapshots, and of partial ones left by a crash.
    delete_snapshots(index, exclude=[initial_state.snapshot])
    name, file_sizes = store_snapshot(index, write_and_validate)
    with lock_index_state(index) as state:
        verify_lease(context.lease)
        if (state.encoder_id, state.format) != (encoder_id, IMAGE_FEATURE_FORMAT):
            state.trained_group_count = 0
        state.snapshot, state.file_sizes, state.snapshot_group_count = name, file_sizes, group_count
        state.encoder_id, state.format = encoder_id, IMAGE_FEATURE_FORMAT
        state.snapshot_sequence, state.published_at = initial_state.sequence, timezone.now()
        state.unpublished_change_count -= initial_state.unpublished_change_count
        state.snapshot_error, state.revision = "", generate_revision()
        if is_complete and state.rebuild_started_at == initial_state.rebuild_started_at:
            state.rebuild_started_at = None
        # Keep the previous snapshot's delta for processes that have just loaded its state.
        ChangedGroup.objects.filter(
            index=index.name, sequence__lte=initial_state.snapshot_sequence
        ).delete()
    _delete_unused_features()
    return JobOutcome.FINISHED


def _delete_unused_features() -> None:
    states = IndexState.objects.all()
    has_active_encoder = Q(encoder_id__in=states.values("encoder_id")) | Q(
        encoder_id__in=states.values("target_encoder_id")
    )
    has_source = Exists(SourceImage.objects.filter(digest=OuterRef("digest")))
    unused_rows = EncodedImage.objects.filter(
        ~(has_active_encoder & Q(format=IMAGE_FEATURE_FORMAT) & has_source),
        # Features are stored shortly before `SourceImage.digest` refers to them.
        encoded_at__lt=timezone.now() - LEASE_TIMEOUT,
        lease=None,
    )
    unused_ids, last_id = unused_rows.order_by("id").values_list("id", flat=True), 0
    while ids := list(unused_ids.filter(id__gt=last_id)[:BATCH_SIZE]):
        unused_rows.filter(id__in=ids).delete()
        last_id = ids[-1]
