"""Look up the facet values of rows, across segments, for facet prompts and their answers."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shopsearch.core.arrays import Array, concatenate_ranges
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.filtering import COLOR_FACET, SegmentFacets
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.vision.color_names import BASIC_COLORS

PATH_SEPARATOR = " > "  # between the levels of a hierarchical value, such as a category


class FacetTable:
    def __init__(
        self, segments: Sequence[Segment], segment_facets: Sequence[SegmentFacets]
    ) -> None:
        self._segments, self._segment_facets = segments, segment_facets
        self._color_probabilities = {
            segment: facets.color_probabilities
            for segment, facets in zip(segments, segment_facets, strict=True)
            if facets.color_probabilities is not None
        }
        pairs = dict.fromkeys(pair for facets in segment_facets for pair in facets.pairs)
        self._pair_ids = {pair: pair_id for pair_id, pair in enumerate(pairs)}
        self._global_ids = [
            np.array([self._pair_ids[pair] for pair in facets.pairs], np.int64)
            for facets in segment_facets
        ]
        self._values = [value for _, value in pairs]
        ids_by_name = defaultdict(list)
        for (name, _), pair_id in self._pair_ids.items():
            ids_by_name[name].append(pair_id)
        self._ids_by_name = {name: np.array(ids) for name, ids in ids_by_name.items()}
        self.value_counts = {name: len(ids) for name, ids in ids_by_name.items()}

    def is_derived(self, name: str) -> bool:
        return name == COLOR_FACET and bool(self._color_probabilities)

    def get_present_values(self, candidates: Candidates, name: str) -> list[str]:
        """Return the values of the facet `name` that any of `candidates` has."""
        pair_ids = np.intersect1d(self._get_entries(candidates)[1], self._ids_by_name[name])
        return [self._values[pair_id] for pair_id in pair_ids]

    def get_memberships(
        self, candidates: Candidates, name: str, values: Sequence[str]
    ) -> tuple[Array, Array]:
        """Return whether each row has each of `values`, (n, k), and has any value of `name`, (n,).

        A derived color's membership is a probability.
        """
        if self.is_derived(name):
            selector = np.array([[value == color for value in values] for color in BASIC_COLORS])
            probabilities = candidates.gather_column(lambda s, _, rows: self._read_colors(s, rows))
            return probabilities @ (selector / np.float32(255)), candidates.has_image
        indices, pair_ids = self._get_entries(candidates)
        # Column k is for the facet's other values, and column k + 1 for other facets.
        columns = np.full(len(self._values), len(values) + 1)
        columns[self._ids_by_name.get(name, [])] = len(values)
        for column, value in enumerate(values):
            if (name, value) in self._pair_ids:
                columns[self._pair_ids[name, value]] = column
        table = np.zeros((len(candidates), len(values) + 2), np.float32)
        table[indices, columns[pair_ids]] = 1
        return table[:, :-2], table[:, :-1].any(axis=1)

    def _read_colors(self, segment: Segment, rows: Array) -> Array:
        if segment not in self._color_probabilities:  # The segment has no image.
            return np.zeros((len(rows), len(BASIC_COLORS)), np.uint8)
        return self._color_probabilities[segment][segment.row_table.primary_image_rows[rows]]

    def _get_entries(self, candidates: Candidates) -> tuple[Array, Array]:
        """Return parallel arrays of candidate indices and pair IDs, over each row's variants."""

        def gather_entries() -> tuple[Array, Array]:
            all_indices, all_pair_ids, offset = [], [], 0
            for segment, facets, global_ids in zip(
                self._segments, self._segment_facets, self._global_ids, strict=True
            ):
                rows = candidates.primary_image_rows - offset
                indices = np.flatnonzero((rows >= 0) & (rows < segment.row_count))
                groups = segment.row_groups[rows[indices]]
                starts, stops = segment.group_starts[groups], segment.group_starts[groups + 1]
                indices = indices.repeat(stops - starts)
                documents = concatenate_ranges(starts, stops)
                is_variant = segment.document_rows[documents] == rows[indices]
                starts, stops = (facets.starts[documents[is_variant] + i] for i in (0, 1))
                all_indices.append(indices[is_variant].repeat(stops - starts))
                all_pair_ids.append(global_ids[facets.value_ids[concatenate_ranges(starts, stops)]])
                offset += segment.row_count
            return np.concatenate(all_indices), np.concatenate(all_pair_ids)

        return candidates.cache.get_or_compute("facet entries", gather_entries)
