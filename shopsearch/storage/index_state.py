"""Load `IndexState` once per request, modify it under a lock, and query its indexing phase."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from asgiref.local import Local
from django.core.signals import request_started
from django.db import router, transaction
from django.db.models import F
from django.dispatch import receiver

from shopsearch.conf import settings
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.index import ProductIndex
from shopsearch.models import LOW_PRIORITY, Change, IndexState, SourceImage, generate_revision

_cache = Local()


def load_index_state(index: ProductIndex) -> IndexState:
    """Read the state from the database in one query, and cache it for this request or job."""
    state = IndexState.objects.filter(name=index.name).first() or IndexState(name=index.name)
    _cache.states = {**getattr(_cache, "states", {}), index.name: state}
    return state


def get_cached_state(index: ProductIndex) -> IndexState:
    """Return the state that this request or job last loaded, loading it on a cache miss."""
    return getattr(_cache, "states", {}).get(index.name) or load_index_state(index)


@receiver(request_started)
def clear_state_cache(**kwargs: Any) -> None:
    _cache.states = {}


def open_transaction() -> AbstractContextManager[None]:
    return transaction.atomic(router.db_for_write(IndexState))


@contextmanager
def lock_index_state(index: ProductIndex) -> Iterator[IndexState]:
    """Yield the state in a transaction that holds its row lock, and save it on exit."""
    queryset = IndexState.objects.filter(name=index.name)
    with open_transaction():
        # An UPDATE takes the lock on every database; SQLite ignores select_for_update.
        if not queryset.update(sequence=F("sequence")):
            IndexState.objects.get_or_create(name=index.name)
        state = queryset.select_for_update().get()
        yield state
        state.save()
    clear_state_cache()


def bump_revision(index: ProductIndex) -> None:
    """Invalidate every process's cached attributes, concepts and rules."""
    with lock_index_state(index) as state:
        state.revision = generate_revision()


def get_revision(index: ProductIndex) -> int:
    """Return a cache key for `index`. Revisions are unordered: compare them for equality only."""
    return get_cached_state(index).revision


def begin_scan(state: IndexState, *, check_files: bool = False) -> None:
    """Reset the scan cursor, even during a scan: it may already be past the changed rows."""
    check_files = check_files or bool(state.scan_position and state.scan_position["check_files"])
    state.scan_position = {
        "id": uuid.uuid4().hex,
        "check_files": check_files,
        "phase": 0,
        "after": None,
        "done": 0,
    }


def is_scanning(state: IndexState) -> bool:
    return state.scan_position is not None or state.scanned_at is None


def is_target_current(state: IndexState) -> bool:
    """Return whether the target matches the ENCODER setting and `IMAGE_FEATURE_FORMAT`."""
    names = (state.target_encoder_id, state.target_encoder_id.rpartition("@")[0])
    return str(settings.ENCODER) in names and state.target_format == IMAGE_FEATURE_FORMAT


def is_rebuilding(state: IndexState) -> bool:
    is_outdated = (state.encoder_id, state.format) != (state.target_encoder_id, state.target_format)
    return state.rebuild_started_at is not None or (bool(state.snapshot) and is_outdated)


def is_caught_up(state: IndexState) -> bool:
    """Return whether no scan, encoder change or low-priority product or image is pending."""
    return (
        is_target_current(state)
        and not is_scanning(state)
        and not Change.objects.filter(LOW_PRIORITY, index=state.name).exists()
        and not SourceImage.objects.filter(LOW_PRIORITY, index=state.name, pending=True).exists()
    )
