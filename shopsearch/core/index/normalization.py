"""Convert an attribute's raw scores to z-scores over the products that it applies to."""

from hashlib import sha256

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.attribute import Attribute
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.index.snapshot.vector_table import VectorTable
from shopsearch.core.kernels import compute_row_dots


class AttributeNormalizer:
    def __init__(self, attribute: Attribute, reference_sample: Candidates) -> None:
        from scipy.special import ndtri

        self.attribute = attribute
        parameters = (attribute.direction, attribute.gate, attribute.gate_offset)
        digest = sha256(b"".join(np.float32(p).tobytes() for p in parameters if p is not None))
        self._version = (attribute.field, digest.digest())
        sample = reference_sample.gather_column(self._get_raw_scores)
        sample = sample[~np.isnan(sample)]
        self._values, counts = np.unique(sample, return_counts=True)
        self.has_variance = len(self._values) > 1
        if attribute.field:  # Prices and sizes are skewed, so they get a quantile transform.
            self._quantiles = ndtri((counts.cumsum() - counts / 2) / max(len(sample), 1))
        elif self.has_variance:
            self._mean, self._std = sample.mean(), sample.std()

    def compute_scores(self, candidates: Candidates) -> Array:
        raw_scores = candidates.gather_column(self._get_raw_scores)
        if not self.has_variance:
            return raw_scores * 0
        if self.attribute.field:
            return np.asarray(np.interp(raw_scores, self._values, self._quantiles))
        return np.asarray((raw_scores - self._mean) / self._std)

    def _get_raw_scores(self, segment: Segment, table: VectorTable, rows: Array) -> Array:
        key = ("attribute", table is segment.centroid_table, self.attribute.key)
        return segment.cache.get_or_compute_versioned(
            key, self._version, lambda: self._compute_column(segment, table)
        ).take(rows)

    def _compute_column(self, segment: Segment, table: VectorTable) -> Array:
        """Return, for each row of `table`, the raw score of its primary image."""
        attribute, rows = self.attribute, np.arange(len(table.has_image))
        mean = segment.projection.embedding_mean

        def project_embeddings(direction: Array) -> Array:
            query = np.array(direction[None], np.float32)
            dots = compute_row_dots(table.embeddings, table.embedding_scales, rows, query)[0]
            return np.where(table.has_image, dots + direction @ mean, np.nan)

        column = np.full(len(rows), np.nan, np.float32)
        if attribute.field in segment.numeric_fields:
            column[:] = table.numeric_values[:, segment.numeric_fields.index(attribute.field)]
        elif attribute.direction is not None and mean.size:
            column[:] = project_embeddings(attribute.direction)
        if attribute.gate is not None and mean.size:
            column[project_embeddings(attribute.gate) + attribute.gate_offset <= 0] = np.nan
        return column[table.primary_image_rows]
