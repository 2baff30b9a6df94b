"""Trained models: arrays in the private storage, versioned independently of the snapshot."""

import logging
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.core.files.base import ContentFile
from django.db import router, transaction
from safetensors import SafetensorError

from shopsearch.conf import get_private_storage, translate_storage_errors, try_delete_file
from shopsearch.core.arrays import Array
from shopsearch.core.serialization import deserialize_arrays, serialize_arrays
from shopsearch.index import ProductIndex
from shopsearch.models import IndexState, generate_revision
from shopsearch.storage.index_state import get_cached_state, load_index_state, lock_index_state

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Artifact:
    version: str
    arrays: dict[str, Array]
    meta: dict[str, Any]


_cache: dict[tuple[str, str], Artifact] = {}  # By (index name, kind).
_verified_sizes: dict[str, int] = {}  # By file name.


def save_artifact(
    index: ProductIndex,
    kind: str,
    encoder_id: str,
    format: int,
    arrays: Mapping[str, Array],
    meta: Mapping[str, Any],
    *,
    bump_revision: bool = True,
) -> None:
    """Replace the artifact of this `kind`. Pass `bump_revision=False` for a training checkpoint.

    `meta` is stored in `IndexState`, which every search loads, so keep it small.
    """
    version = uuid.uuid4().hex
    name = f"artifacts/{index.name}/{version}.safetensors"
    name = get_private_storage().save(name, ContentFile(serialize_arrays(arrays)))
    entry = {"version": version, "file": name, "encoder": encoder_id, "format": format}
    _replace_entry(index, kind, {**entry, "meta": dict(meta)}, bump_revision)


def delete_artifact(index: ProductIndex, kind: str, *, bump_revision: bool = True) -> None:
    _replace_entry(index, kind, None, bump_revision)


def load_artifact(index: ProductIndex, kind: str, encoder_id: str, format: int) -> Artifact | None:
    """Return the artifact of this `kind`, or None unless it has this `encoder_id` and `format`."""
    # The second attempt handles a file that was replaced after the state was cached.
    for get_state in (get_cached_state, load_index_state):
        if not (entry := get_artifact_entry(get_state(index), kind, encoder_id, format)):
            _cache.pop((index.name, kind), None)
            return None
        artifact = _cache.get((index.name, kind))
        if artifact and artifact.version == entry["version"]:
            return artifact
        try:
            with translate_storage_errors(), get_private_storage().open(entry["file"]) as file:
                content = file.read()
            arrays = deserialize_arrays(content)
        except FileNotFoundError, SafetensorError:
            continue
        artifact = _cache[index.name, kind] = Artifact(entry["version"], arrays, entry["meta"])
        return artifact
    logger.error("Model %s of index %s is missing or corrupt. Retrain it.", kind, index.name)
    return None


def get_artifact_entry(
    state: IndexState, kind: str, encoder_id: str, format: int
) -> dict[str, Any] | None:
    """Return `state.artifacts[kind]`, or None unless it has this `encoder_id` and `format`."""
    entry = state.artifacts.get(kind)
    return entry if entry and (entry["encoder"], entry["format"]) == (encoder_id, format) else None


def is_artifact_lost(entry: Mapping[str, Any]) -> bool:
    """Return whether `entry`'s file is missing or corrupt. It is parsed once per file size."""
    storage, name = get_private_storage(), entry["file"]
    try:
        if (size := storage.size(name)) != _verified_sizes.get(name):
            with storage.open(name) as file:
                deserialize_arrays(file.read())
            _verified_sizes[name] = size
    except FileNotFoundError, SafetensorError:
        return True
    return False


def _replace_entry(
    index: ProductIndex, kind: str, entry: dict[str, Any] | None, bump_revision: bool
) -> None:
    _cache.pop((index.name, kind), None)
    with lock_index_state(index) as state:
        if old_entry := state.artifacts.pop(kind, None):
            delete_old_file = partial(try_delete_file, old_entry["file"])
            transaction.on_commit(delete_old_file, router.db_for_write(IndexState))
        if entry:
            state.artifacts[kind] = entry
        if bump_revision:
            state.revision = generate_revision()
