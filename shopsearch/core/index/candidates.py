"""A set of catalog rows, or of IVF centroids, whose columns are gathered on first access."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from shopsearch.core.arrays import Array, is_in_sorted, l2_normalize
from shopsearch.core.cache import LockedLruCache
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.index.snapshot.vector_table import VectorTable
from shopsearch.core.kernels import compute_row_dots


class Candidates:
    def __init__(
        self,
        segments: Sequence[Segment],
        rows: Array,
        score_attributes: Callable[["Candidates"], list[Array]],
        are_centroids: bool,
    ) -> None:
        self.rows, self.are_centroids = np.asarray(rows, np.int64), are_centroids
        self._base, self._delta, self._projection = (
            segments[0],
            segments[-1],
            segments[-1].projection,
        )
        self._score_attributes = score_attributes
        # Holds per-turn likelihoods, so that long-lived candidates are scored on new turns only.
        self.cache = LockedLruCache(512)

    def __len__(self) -> int:
        return len(self.rows)

    def gather_column(self, read: Callable[[Segment, VectorTable, Array], Array]) -> Array:
        """Call `read(segment, table, rows)` for each segment, and merge the results: (n, ...)."""
        base, delta = self._base, self._delta
        if self.are_centroids:
            return read(base, base.centroid_table, self.rows)
        in_delta = self.rows >= base.row_count
        if not in_delta.any():
            return read(base, base.row_table, self.rows)
        delta_values = read(delta, delta.row_table, self.rows[in_delta] - base.row_count)
        column = np.zeros((len(self), *delta_values.shape[1:]), delta_values.dtype)
        column[in_delta] = delta_values
        base_values = read(base, base.row_table, self.rows[~in_delta])
        if base_values.shape[1:] == column.shape[1:]:  # A base with no image has zero dimensions.
            column[~in_delta] = base_values
        return column

    def project_embeddings(self, directions: Array, *, centered: bool = False) -> Array:
        """Return (m, n) dot products of `directions` (m, d) with the (`centered`) embeddings."""
        dots = self._compute_dots(directions, lambda t: (t.embeddings, t.embedding_scales))
        mean = self._projection.embedding_mean
        return dots if centered or not mean.size else dots + (directions @ mean)[:, None]

    def score_shapes(self, queries: Array) -> Array:
        """Return (m, n) dot products of `queries` (m, k) with the normalized shape descriptors."""
        return self.score_projected_shapes(self._projection.project_shapes(queries))

    def score_projected_shapes(self, queries: Array) -> Array:
        return self._compute_dots(queries, lambda t: (t.shape_descriptors, t.shape_scales))

    def compute_centered_cosines(self, embeddings: Array) -> Array:
        """Return (m, n) cosines with `embeddings` (m, d), both centered on the catalog mean.

        Without centering, the product nearest the mean would score highest for every query.
        """
        directions = l2_normalize(embeddings - self._projection.embedding_mean)
        return np.asarray(self.project_embeddings(directions, centered=True) / (self.norms + 1e-6))

    def _compute_dots(
        self, queries: Array, get_quantized: Callable[[VectorTable], tuple[Array, Array]]
    ) -> Array:
        queries = np.array(queries, np.float32, order="C")
        return self.gather_column(
            lambda _, table, rows: compute_row_dots(*get_quantized(table), rows, queries).T
        ).T

    @cached_property
    def embeddings(self) -> Array:
        """(n, d) float32."""
        centered = self.gather_column(lambda _, t, i: t.embeddings[i] * t.embedding_scales[i, None])
        return np.asarray(self._projection.embedding_mean + centered)

    @cached_property
    def shape_descriptors(self) -> Array:
        """(n, SHAPE_DIM), projected."""
        return self.gather_column(lambda _, t, i: t.shape_descriptors[i] * t.shape_scales[i, None])

    @cached_property
    def norms(self) -> Array:
        """(n,) norms of the centered embeddings."""
        return self.gather_column(lambda _, table, rows: table.norms[rows])

    @cached_property
    def similarity_features(self) -> Array:
        """(n, SIMILARITY_DIM); Euclidean distance approximates perceptual distance."""
        return self.gather_column(
            lambda _, t, rows: t.similarity_features.take(rows, 0) * t.similarity_scales[rows, None]
        )

    @cached_property
    def color_histograms(self) -> Array:
        """(n, COLOR_BIN_COUNT), unit norm."""
        return self.gather_column(lambda _, t, i: t.color_histograms.take(i, 0) / np.float32(255))

    @cached_property
    def has_image(self) -> Array:
        return self.gather_column(lambda _, table, rows: table.has_image[rows])

    @cached_property
    def log_priors(self) -> Array:
        return self.gather_column(lambda _, table, rows: table.log_priors[rows])

    @cached_property
    def primary_image_rows(self) -> Array:
        return self.gather_column(lambda s, t, i: t.primary_image_rows[i] + self._get_offset(s))

    @cached_property
    def group_ids(self) -> Array:
        """(n,) integers that are equal for the rows of one group."""
        return self.gather_column(lambda s, _, rows: s.row_groups[rows] + self._get_offset(s))

    def _get_offset(self, segment: Segment) -> int:
        return 0 if segment is self._base else self._base.row_count

    @cached_property
    def attribute_scores(self) -> Array:
        """(attributes, n) z-scores, NaN where an attribute does not apply."""
        scores = self._score_attributes(self)
        return np.array(scores, np.float32).reshape(len(scores), len(self))

    def compute_membership(self, rows: Array) -> Array:
        """Return (n,): 1 if the primary image is in sorted `rows`; per centroid, the fraction."""
        if self.are_centroids:
            starts = self._base.cluster_starts
            fractions = np.diff(rows.searchsorted(starts.astype(rows.dtype))) / np.diff(starts)
            return fractions[self.rows].astype(np.float32)
        return is_in_sorted(self.primary_image_rows, rows).astype(np.float32)
