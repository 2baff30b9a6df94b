"""Each process's `Catalog` per index: the snapshot, its delta segment, attributes and concepts."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from django.utils.translation import gettext as _

from shopsearch.annotation import loaders
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import Document, InvalidSnapshotError, Segment
from shopsearch.core.index.snapshot.files import read_snapshot
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex
from shopsearch.jobs.backends import get_job_backend
from shopsearch.jobs.queue import INDEXING_KINDS, enqueue_job
from shopsearch.models import ChangedGroup, IndexState, Job
from shopsearch.storage import snapshots
from shopsearch.storage.artifacts import load_artifact
from shopsearch.storage.documents import iter_group_documents
from shopsearch.storage.index_state import clear_state_cache, load_index_state

logger = logging.getLogger(__name__)

# The text embeddings that `Catalog` uses to derive a color facet.
COLOR_NAMES_ARTIFACT, COLOR_NAMES_FORMAT, COLOR_DIRECTIONS_KEY = "color-names", 1, "directions"
# How long a request waits for a new snapshot's download while the previous snapshot is usable.
COPY_TIMEOUT_SECONDS = 0.5
RETRY_SECONDS = 2.0


class LoadedSnapshot:
    """One snapshot, and the delta segment of the groups that changed after it was written."""

    def __init__(self, state: IndexState, directory: Path) -> None:
        self.name, self._file_sizes, self._directory = state.snapshot, state.file_sizes, directory
        self._inodes = snapshots.get_inodes(directory, state.file_sizes)
        self.is_memory_mapped = snapshots.is_memory_mapped(state.file_sizes)
        if self.is_memory_mapped:
            self._base = Segment.open(directory)
        else:
            self._base = Segment(*read_snapshot(directory, use_mmap=False), None)
        self._encoder_id = state.encoder_id
        self._sequence = state.snapshot_sequence
        self._changed_groups: dict[str, list[Document]] = {}
        self._delta: Segment | None = None
        self._revision: int | None = None
        self.catalog: Catalog | None = None

    def is_intact(self) -> bool:
        """Check the files first: reading a memory map of a truncated file raises SIGBUS."""
        return snapshots.get_inodes(self._directory, self._file_sizes) == self._inodes

    def is_current(self, state: IndexState) -> bool:
        version = (self.name, self._sequence, self._revision)
        return version == (state.snapshot, state.sequence, state.revision) and self.is_intact()

    def update_catalog(self, index: ProductIndex, state: IndexState) -> Catalog:
        if state.sequence > self._sequence:
            self._revision = None
            self._update_delta(index, state)
        if self.catalog is None or state.revision != self._revision:
            previous_catalog = self.catalog
            colors = load_artifact(
                index, COLOR_NAMES_ARTIFACT, self._encoder_id, COLOR_NAMES_FORMAT
            )
            self.catalog = Catalog(
                self._base,
                self._delta,
                tuple(self._changed_groups),
                loaders.load_attributes(index, self._encoder_id),
                loaders.load_concepts(index, self._encoder_id),
                colors.arrays[COLOR_DIRECTIONS_KEY] if colors else None,
            )
            self._revision = state.revision
            if previous_catalog is not None:
                previous_catalog.clear_caches()
        return self.catalog

    def _update_delta(self, index: ProductIndex, state: IndexState) -> None:
        rows = ChangedGroup.objects.filter(index=index.name, sequence__gt=self._sequence)
        groups: dict[str, list[Document]] = {g: [] for g in rows.values_list("group", flat=True)}
        # Features in another format are incompatible with the snapshot, so only text is indexed.
        encoder_id = self._encoder_id if state.format == IMAGE_FEATURE_FORMAT else ""
        for document in iter_group_documents(index, list(groups), encoder_id):
            groups[document.group_key].append(document)
        groups = self._changed_groups | groups
        documents = [document for group_key in sorted(groups) for document in groups[group_key]]
        self._delta = (
            Segment.build(documents, self._encoder_id, base=self._base) if documents else None
        )
        self._changed_groups, self._sequence = groups, state.sequence


class CatalogCacheEntry:
    """The loaded snapshot of one index, and the next one while a thread loads it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.snapshot: LoadedSnapshot | None = None
        self._pending_load: tuple[str, float, Future[LoadedSnapshot]] | None = None

    def load_catalog(self, index: ProductIndex, state: IndexState) -> Catalog:
        is_corrupt = self.snapshot is not None and not self.snapshot.is_intact()
        if is_corrupt and self.snapshot and self.snapshot.is_memory_mapped:
            self.snapshot = None
        if self.snapshot is None or self.snapshot.name != state.snapshot or is_corrupt:
            previous_catalog = self.snapshot.catalog if self.snapshot else None
            future = self._start_loading(state, blocking=previous_catalog is None)
            if previous_catalog is not None and not future.done():
                return previous_catalog
            try:
                self.snapshot, self._pending_load = future.result(), None
            except Exception as error:  # Each storage backend has its own exception types.
                if isinstance(error, InvalidSnapshotError):
                    report_snapshot_error(index, state, error)
                if previous_catalog is not None:
                    return previous_catalog
                raise IndexNotReadyError(_("The snapshot cannot be opened: %s") % error) from error
            if previous_catalog is not None:
                previous_catalog.clear_caches()
        return self.snapshot.update_catalog(index, state)

    def _start_loading(self, state: IndexState, *, blocking: bool) -> Future[LoadedSnapshot]:
        if self._pending_load and self._pending_load[0] == state.snapshot:
            _name, started_at, future = self._pending_load
            if not future.done():
                wait([future], None if blocking else 0)
                return future
            if not future.exception() or time.monotonic() <= started_at + RETRY_SECONDS:
                return future
        executor = ThreadPoolExecutor(1)
        future = executor.submit(_load_snapshot, state)
        executor.shutdown(wait=False)
        self._pending_load = (state.snapshot, time.monotonic(), future)
        wait([future], None if blocking or snapshots.is_local_storage() else COPY_TIMEOUT_SECONDS)
        return future


_entries: dict[str, CatalogCacheEntry] = {}


def get_catalog(index: ProductIndex) -> Catalog:
    """Return the current catalog. This costs one query if the index is unchanged."""
    entry = _entries.get(index.name) or _entries.setdefault(index.name, CatalogCacheEntry())
    snapshot = entry.snapshot
    if snapshot and snapshot.is_current(load_index_state(index)) and snapshot.catalog is not None:
        return snapshot.catalog
    with entry.lock:  # Reload the state under the lock, so that no thread applies an older one.
        state = load_index_state(index)
        if not state.snapshot:
            raise IndexNotReadyError(_get_unindexed_reason(index))
        try:
            return entry.load_catalog(index, state)
        except IndexNotReadyError:
            if (latest_state := load_index_state(index)).snapshot == state.snapshot:
                raise
            return entry.load_catalog(index, latest_state)


def clear_cache() -> None:
    _entries.clear()
    clear_state_cache()


def report_snapshot_error(
    index: ProductIndex, state: IndexState, error: InvalidSnapshotError
) -> None:
    """Record `error` and enqueue an asynchronous rebuild of the snapshot."""
    # Without workers there is no periodic task, so each request retries an interrupted rebuild.
    if record_snapshot_error(state, error) or not get_job_backend().has_workers:
        enqueue_job(index, Job.Kind.SNAPSHOT)


def record_snapshot_error(state: IndexState, error: InvalidSnapshotError) -> bool:
    """Store `error` in `IndexState.snapshot_error`. Return whether this is the first report."""
    row = IndexState.objects.filter(name=state.name, snapshot=state.snapshot, snapshot_error="")
    return not state.snapshot_error and bool(row.update(snapshot_error=str(error)))


def _load_snapshot(state: IndexState) -> LoadedSnapshot:
    try:
        return LoadedSnapshot(state, snapshots.fetch_snapshot(state.snapshot, state.file_sizes))
    except Exception:
        logger.exception("The snapshot %s could not be opened.", state.snapshot)
        raise


def _get_unindexed_reason(index: ProductIndex) -> str:
    jobs = Job.objects.filter(index=index.name, kind__in=INDEXING_KINDS)
    if failed_job := jobs.exclude(error="").first():
        return _("The first indexing failed: %s") % failed_job.error
    if jobs.exclude(leases=None).exists():
        return _("The products are being indexed for the first time.")
    return _("The products have not been indexed yet. Run: manage.py shopsearch_index")
