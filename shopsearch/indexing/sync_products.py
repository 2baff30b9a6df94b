"""The `INDEX` job: apply the change log to the `IndexedProduct` rows."""

from shopsearch import presentation
from shopsearch.images.files import filter_modified
from shopsearch.index import ProductIndex
from shopsearch.indexing.delta import record_delta
from shopsearch.indexing.documents import ProductDocument, build_documents
from shopsearch.indexing.source_images import get_images, get_or_create_images, requeue_images
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.models import (
    HIGH_PRIORITY,
    LOW_PRIORITY,
    Change,
    IndexedProduct,
    IndexState,
    ProductImageLink,
)
from shopsearch.storage.index_state import lock_index_state

BATCH_SIZE = 500


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    changes = Change.objects.filter(index=index.name).order_by("id")
    edits = changes.filter(HIGH_PRIORITY)
    if context.options.high_priority_only:
        changes = edits
    done_count, total_count = 0, changes.count()
    while batch := list(edits[:BATCH_SIZE]) or list(changes.filter(LOW_PRIORITY)[:BATCH_SIZE]):
        _apply_changes(index, batch)
        done_count += len(batch)
        context.report_progress(done_count, max(done_count, total_count))
        # Pausing after the last edit lets the scheduler encode its images before an import resumes.
        is_last_edit = batch[0].high_priority and not edits.exists()
        if (is_last_edit or context.should_pause()) and changes.exists():
            return JobOutcome.PAUSED
    return JobOutcome.FINISHED


def _apply_changes(index: ProductIndex, changes: list[Change]) -> None:
    keys, high_priority = {change.key for change in changes}, changes[0].high_priority
    documents = build_documents(index, keys)
    file_keys = {key for document in documents.values() for key in document.image_refs}
    images = get_images(index, file_keys).values()
    # A storage backend may overwrite a file without changing its name.
    modified_images = filter_modified(i for i in images if i.lease_id or not i.pending)
    with lock_index_state(index) as state:
        requeue_images(modified_images, high_priority=high_priority)
        _write_documents(index, state, keys, documents, high_priority)
        Change.objects.filter(id__in=[change.id for change in changes]).delete()
    presentation.recheck_errors(index, keys)


def _write_documents(
    index: ProductIndex,
    state: IndexState,
    keys: set[str],
    documents: dict[str, ProductDocument],
    high_priority: bool,
) -> None:
    rows = IndexedProduct.objects.filter(index=index.name)
    old_rows = {r.key: r for r in rows.filter(key__in=keys).only("key", "group", "fingerprint")}
    new_documents = {
        key: document
        for key, document in documents.items()
        if key not in old_rows or old_rows[key].fingerprint != document.fingerprint
    }
    stale_rows = [r for key, r in old_rows.items() if key in new_documents or key not in documents]
    rows.filter(id__in=[row.id for row in stale_rows]).only("id").delete()

    file_keys = {key for document in new_documents.values() for key in document.image_refs}
    images = get_or_create_images(index, file_keys, high_priority=high_priority)
    new_rows = IndexedProduct.objects.bulk_create(
        IndexedProduct(
            index=index.name,
            key=key,
            group=document.group,
            document=document.fields,
            fingerprint=document.fingerprint,
            error=document.error,
        )
        for key, document in new_documents.items()
    )
    ProductImageLink.objects.bulk_create(
        ProductImageLink(product_id=row.id, image_id=images[file_key].id, position=position)
        for row in new_rows
        for position, file_key in enumerate(new_documents[row.key].image_refs)
    )

    # A product with a new image enters the delta when that image has been encoded.
    deferred_groups = {
        key: document.group
        for key, document in new_documents.items()
        if any(images[file_key].read_at is None for file_key in document.image_refs)
    }
    group_keys = {row.group for row in new_rows if row.document and row.key not in deferred_groups}
    group_keys |= {row.group for row in stale_rows if row.group != deferred_groups.get(row.key)}
    record_delta(state, group_keys, high_priority=high_priority)
