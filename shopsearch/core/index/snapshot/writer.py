"""Write a snapshot from a stream of documents, spooling their image features to disk."""

import tempfile
import warnings
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from shopsearch.core.analyzer import ANALYZER_VERSION
from shopsearch.core.arrays import Array
from shopsearch.core.index.snapshot.documents import Document
from shopsearch.core.index.snapshot.files import SnapshotWriter, to_named_arrays
from shopsearch.core.index.snapshot.ivf import build_clusters
from shopsearch.core.index.snapshot.metadata import MetadataBuilder
from shopsearch.core.index.snapshot.projection import (
    CLUSTERING_DIM,
    SIMILARITY_DIM,
    CatalogProjection,
)
from shopsearch.core.index.snapshot.vector_table import VectorTable, quantize_rows
from shopsearch.core.vision.color_and_mask import COLOR_BIN_COUNT
from shopsearch.core.vision.features import ImageFeatures, deserialize_features

PROJECTION_SAMPLE_SIZE = 8192
REFERENCE_SAMPLE_SIZE = 2048
_ANALYZER_MARKER = f"analyzer-{ANALYZER_VERSION}"


class _FeatureSpool:
    """One row per image, in input order. An appearance with no image has one row, with slot -1."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._feature_size, self._slot_count = file, 0, 0
        self.slots, self.primary_image_rows, self.groups = array("i"), array("i"), array("i")

    def add_appearance(self, group: int, image_features: tuple[bytes, ...]) -> None:
        slots = range(self._slot_count, self._slot_count + len(image_features)) or [-1]
        self.primary_image_rows.extend([len(self.slots)] * len(slots))
        self.groups.extend([group] * len(slots))
        self.slots.extend(slots)
        self._slot_count += len(image_features)
        for features in image_features:
            self._feature_size = self._feature_size or len(features)
            if len(features) != self._feature_size:
                raise ValueError(
                    f"Image feature size is {len(features)} bytes; expected {self._feature_size}. "
                    "All features in a snapshot must come from one encoder."
                )
            self._file.write(features)

    def read_features(self, rows: Array) -> ImageFeatures:
        """Each of `rows` must have an image."""
        serialized = []
        for row in rows.tolist():
            self._file.seek(self.slots[row] * self._feature_size)
            serialized.append(self._file.read(self._feature_size))
        return deserialize_features(serialized)


class _FloatColumns(NamedTuple):
    """The VectorTable columns, before quantization, whose mean is a centroid's value."""

    embeddings: Array
    norms: Array
    shapes: Array
    colors: Array
    similarity_features: Array
    numeric_values: Array

    def compute_centroid(self) -> "_FloatColumns":
        with warnings.catch_warnings(action="ignore"):  # A numeric field may be all NaN.
            means = [np.mean(column, axis=0) for column in self[:-1]]
            means.append(np.nanmean(self.numeric_values, axis=0))
        return _FloatColumns(*(mean[None][: len(self.norms)] for mean in means))

    def to_table(self, has_image: Array, primary_image_rows: Array, priors: Array) -> VectorTable:
        return VectorTable(
            *quantize_rows(self.embeddings),
            self.norms.astype(np.float32),
            *quantize_rows(self.shapes),
            *quantize_rows(self.similarity_features),
            np.rint(self.colors * 255).astype(np.uint8),
            self.numeric_values.astype(np.float32),
            has_image,
            primary_image_rows.astype(np.int32),
            np.log(priors).astype(np.float32),
        )


def write_snapshot(
    directory: Path,
    documents: Iterable[Document],
    encoder_id: str,
    projection: CatalogProjection | None = None,
) -> None:
    """A group's `documents` must be consecutive. If `projection` is None, one is fitted."""
    writer, metadata = SnapshotWriter(directory), MetadataBuilder()
    with tempfile.TemporaryFile(dir=directory) as file:
        spool = _FeatureSpool(file)
        for group_key, members in groupby(documents, lambda document: document.group_key):
            group = metadata.start_group(group_key)
            appearances: dict[tuple[bytes, ...], list[Document]] = defaultdict(list)
            for member in members:
                appearances[tuple(dict.fromkeys(map(bytes, member.image_features)))].append(member)
            for image_features, variants in appearances.items():
                metadata.add_appearance(len(spool.slots), variants)
                spool.add_appearance(group, image_features)
        numeric_values = metadata.build_numeric_values(len(spool.slots))
        row_mapping = _write_rows(writer, spool, numeric_values, projection)
    writer.write_arrays(metadata.build_arrays(row_mapping))
    writer.write_arrays({_ANALYZER_MARKER: np.array([ANALYZER_VERSION])})
    writer.write_manifest({**metadata.build_manifest(), "encoder": encoder_id})


def has_current_terms(filenames: Container[str]) -> bool:
    """Return whether the snapshot with `filenames` was written by this version of the analyzer."""
    return f"{_ANALYZER_MARKER}.npy" in filenames


def _write_rows(
    writer: SnapshotWriter,
    spool: _FeatureSpool,
    numeric: Array,
    projection: CatalogProjection | None,
) -> Array:
    """Write the vector tables in cluster order, and return the snapshot row of each spool row."""
    primary_rows, has_image = np.asarray(spool.primary_image_rows), np.asarray(spool.slots) >= 0
    row_count = len(primary_rows)
    population = np.flatnonzero(has_image & (primary_rows == np.arange(row_count)))
    sample = np.random.default_rng(0).permutation(population)[:PROJECTION_SAMPLE_SIZE]
    if projection is None or not projection.embedding_mean.size:
        projection = CatalogProjection.fit(spool.read_features(sample))
    features = np.zeros((row_count, CLUSTERING_DIM), np.float16)
    for start in range(0, row_count, 4096):
        if len(rows := start + np.flatnonzero(has_image[start : start + 4096])):
            features[rows] = projection.compute_clustering_features(spool.read_features(rows))

    clusters = build_clusters(features, np.flatnonzero(has_image))
    clusters += build_clusters(features, np.flatnonzero(~has_image))
    order = np.concatenate([np.zeros(0, np.intp), *clusters])
    row_mapping = order.argsort().astype(np.int32)
    priors = 1 / np.bincount(primary_rows, minlength=row_count)[primary_rows]
    for index, rows in enumerate(clusters or [order]):
        embeddings, shapes, colors = _read_columns(spool, projection, rows, has_image[rows])
        norms = np.linalg.norm(embeddings, axis=1)
        similarity = features[primary_rows[rows], :SIMILARITY_DIM].astype(np.float32)
        columns = _FloatColumns(embeddings, norms, shapes, colors, similarity, numeric[rows])
        table = columns.to_table(has_image[rows], row_mapping[primary_rows[rows]], priors[rows])
        writer.write_arrays(to_named_arrays("rows", table), row_count)
        centroid, first = columns.compute_centroid(), rows[:1]
        table = centroid.to_table(has_image[first], np.full(len(first), index), priors[first])
        writer.write_arrays(to_named_arrays("centres", table), len(clusters))
    arrays = {
        "cluster_starts": np.cumsum([0, *map(len, clusters)]),
        "row_groups": np.asarray(spool.groups)[order],
        "reference": np.sort(row_mapping[sample[:REFERENCE_SAMPLE_SIZE]]),
    }
    writer.write_arrays(to_named_arrays("basis", projection) | arrays)
    return row_mapping


def _read_columns(
    spool: _FeatureSpool, projection: CatalogProjection, rows: Array, has_image: Array
) -> list[Array]:
    """Return one cluster's centered embeddings, shape descriptors and color histograms."""
    if not has_image.any():
        dims = (len(projection.embedding_mean), projection.shape_components.shape[-1])
        return [np.zeros((len(rows), dim), np.float32) for dim in (*dims, COLOR_BIN_COUNT)]
    features = spool.read_features(rows)
    centered = features.embeddings - projection.embedding_mean
    return [centered, projection.compute_shape_descriptors(features), features.color_histograms]
