"""A loaded snapshot: the published catalog (base) or the groups changed since then (delta)."""

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import numpy as np

from shopsearch.core.arrays import Array, concatenate_ranges
from shopsearch.core.cache import LockedLruCache
from shopsearch.core.index.snapshot.documents import Document
from shopsearch.core.index.snapshot.files import read_array, read_snapshot
from shopsearch.core.index.snapshot.inverted_index import InvertedIndex, SearchField
from shopsearch.core.index.snapshot.projection import CatalogProjection
from shopsearch.core.index.snapshot.string_table import StringTable
from shopsearch.core.index.snapshot.vector_table import VectorTable
from shopsearch.core.index.snapshot.writer import write_snapshot
from shopsearch.core.serialization import from_stored_dict, strip_prefix


class Segment:
    """Documents are ordered by group; rows, one per image of an appearance, by IVF cluster."""

    def __init__(self, arrays: dict[str, Array], manifest: Any, directory: Path | None) -> None:
        def load_record[T](cls: type[T], prefix: str) -> T:
            return from_stored_dict(cls, strip_prefix(prefix, arrays))

        self.encoder_id: str = manifest["encoder"]
        self.scopes: list[str] = manifest["scopes"]
        self.numeric_fields: list[str] = manifest["numbers"]
        self.facet_pairs: list[tuple[str, str]] = list(map(tuple, manifest["facets"]))
        self.projection = load_record(CatalogProjection, "basis")
        self.row_table = load_record(VectorTable, "rows")
        self.centroid_table = load_record(VectorTable, "centres")
        self.product_ids = load_record(StringTable, "ids")
        self.group_keys = load_record(StringTable, "groups")
        self.product_codes = load_record(StringTable, "codes")
        # A snapshot of analyzer version 1 has only the fields ALL, TITLE and PHRASE.
        prefixes = {
            f: f if f"{f.value}.words" in arrays else SearchField.TITLE for f in SearchField
        }
        self.inverted_indexes = {
            f: load_record(InvertedIndex, p.value) for f, p in prefixes.items()
        }
        self.cluster_starts = arrays["cluster_starts"]  # (clusters + 1,)
        self.row_groups = arrays["row_groups"]  # (rows,)
        self.reference_rows = arrays["reference"]  # a random sample of primary image rows
        self.group_starts = arrays["group_starts"]  # (groups + 1,) document offsets
        self.document_rows = arrays["item_rows"]  # (documents,) primary image rows
        self.facet_starts = arrays["facet_starts"]  # (documents + 1,) offsets into facet_value_ids
        self.facet_value_ids = arrays["facet_values"]  # indices into facet_pairs
        self.stock_status = arrays["stock"]  # (scopes, documents)
        self.prices = arrays["prices"]  # (scopes, documents)
        self.has_image = self.row_table.has_image
        self.row_count = len(self.has_image)
        self.cache, self.filter_cache = LockedLruCache(128), LockedLruCache(8)
        self._directory = directory

    @classmethod
    def open(cls, directory: Path) -> Self:
        return cls(*read_snapshot(directory), directory)

    @classmethod
    def build(
        cls, documents: Iterable[Document], encoder_id: str, base: Self | None = None
    ) -> Self:
        """Build an in-memory segment. A delta segment reuses the projection of `base`."""
        with tempfile.TemporaryDirectory() as path:
            write_snapshot(Path(path), documents, encoder_id, base.projection if base else None)
            return cls(*read_snapshot(Path(path), use_mmap=False), None)

    def get_embeddings(self, rows: Array | slice) -> Array:
        """Return the dequantized embeddings of `rows`: (n, d) float32."""
        centered = self.row_table.embeddings[rows] * self.row_table.embedding_scales[rows, None]
        return np.asarray(centered + self.projection.embedding_mean)

    @cached_property
    def secondary_image_rows(self) -> Array:
        return np.flatnonzero(self.row_table.primary_image_rows != np.arange(self.row_count))

    def get_group_documents(self, groups: Array) -> Array:
        return concatenate_ranges(self.group_starts[groups], self.group_starts[groups + 1])

    def get_derived_array(self, key: str, build: Callable[[], Array]) -> Array:
        """Return `build()`, cached in the snapshot directory so that processes share one copy."""

        def load_or_build() -> Array:
            if self._directory is None:
                return build()
            path = self._directory / f"derived-{sha256(key.encode()).hexdigest()[:24]}.npy"
            with suppress(OSError, ValueError, EOFError):
                return read_array(path)
            array, temporary_path = build(), path.with_suffix(f".{os.urandom(4).hex()}.npy")
            with suppress(OSError):  # If the disk is full, each process keeps a private copy.
                np.save(temporary_path, array)
                return read_array(temporary_path.replace(path))
            temporary_path.unlink(missing_ok=True)
            return array

        return self.cache.get_or_compute(("derived", key), load_or_build)
