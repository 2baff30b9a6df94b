"""An immutable view of an index: a base segment, a delta segment, attributes and concepts.

An appearance is the variants of a group that share images. A row is one image of an appearance,
which its primary image row identifies. Rows are valid for one `Catalog` only: store product IDs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.cache import LockedLruCache
from shopsearch.core.index.attribute import Attribute, ConceptFacet
from shopsearch.core.index.candidates import Candidates
from shopsearch.core.index.facet_table import FacetTable
from shopsearch.core.index.filtering import SegmentFacets
from shopsearch.core.index.normalization import AttributeNormalizer
from shopsearch.core.index.snapshot import Offer, SearchField, Segment
from shopsearch.core.index.snapshot.metadata import HIDDEN, IN_STOCK
from shopsearch.core.tokenizer import normalize_product_code
from shopsearch.core.vision.color_names import BASIC_COLORS, ColorClassifier

_BASELINE_SAMPLE_SIZE = 256
# If the shop has a facet with one of these names, no color is derived from the images.
COLOR_FACET_NAMES = frozenset(
    ["color", "colour", "colors", "colours", "farbe", "couleur", "colore", "kleur"]
)


class Catalog:
    def __init__(
        self,
        base: Segment,
        delta: Segment | None = None,
        replaced_groups: Iterable[str] = (),
        attributes: Iterable[Attribute] = (),
        concepts: Iterable[ConceptFacet] = (),
        color_directions: Array | None = None,
    ) -> None:
        """`delta` holds complete groups; `replaced_groups` are the keys to ignore in `base`."""
        self.base, self.encoder_id = base, base.encoder_id
        self.segments = [base, delta] if delta and delta.row_count else [base]
        self.row_count = sum(segment.row_count for segment in self.segments)
        self.projection = self.segments[-1].projection
        self.attributes = {attribute.key: attribute for attribute in attributes}
        self.concepts, self._color_directions = list(concepts), color_directions
        groups = [
            group for group in map(base.group_keys.find, replaced_groups) if group is not None
        ]
        self.deleted_documents = base.get_group_documents(np.unique(np.array(groups, np.int64)))
        self.cache, self.filter_cache, self._candidate_cache = map(LockedLruCache, (256, 8, 4))
        # An entry holds posting lists, which take megabytes in a large catalog.
        self.text_match_cache = LockedLruCache(min(max(2**25 // (self.row_count + 1), 32), 256))

    def locate_product(self, product_id: str) -> tuple[int, int] | None:
        """Return the product's (segment index, document index), or None if it is not indexed."""
        for index, segment in reversed(list(enumerate(self.segments))):
            if (document := segment.product_ids.find(product_id)) is not None:
                is_deleted = index == 0 and document in self.deleted_documents
                return None if is_deleted else (index, document)
        return None

    def get_row(self, product_id: str) -> int | None:
        location = self.locate_product(product_id)
        return None if location is None else self._get_document_row(*location)

    def _get_document_row(self, index: int, document: int) -> int:
        return int(self.segments[index].document_rows[document]) + index * self.base.row_count

    def get_product_id(self, row: int) -> str:
        index, documents = self.get_appearance_documents(row)
        return self.segments[index].product_ids[documents[0]]

    def get_appearance_documents(self, row: int) -> tuple[int, Array]:
        """Return the segment index of `row`, and the document indices of its appearance."""
        index = int(row >= self.base.row_count)
        segment, row = self.segments[index], row - index * self.base.row_count
        start, stop = segment.group_starts[segment.row_groups[row] :][:2]
        mask = segment.document_rows[start:stop] == segment.row_table.primary_image_rows[row]
        return index, start + mask.nonzero()[0]

    def get_group_key(self, product_id: str) -> str:
        if (location := self._locate_group(product_id)) is None:
            raise KeyError(product_id)
        return location[0].group_keys[location[1]]

    def get_variant_ids(self, product_id: str) -> list[str]:
        """Return the IDs in the product's group; an empty list for an unknown product."""
        if (location := self._locate_group(product_id)) is None:
            return []
        segment, group = location
        return [segment.product_ids[i] for i in range(*segment.group_starts[group : group + 2])]

    def get_offer(self, product_id: str, scope: str = "") -> Offer | None:
        location = self.locate_product(product_id)
        if location is None or scope not in (segment := self.segments[location[0]]).scopes:
            return None
        index = (segment.scopes.index(scope), location[1])
        price, stock_status = float(segment.prices[index]), int(segment.stock_status[index])
        offer = Offer(None if np.isnan(price) else price, stock_status == IN_STOCK)
        return None if stock_status == HIDDEN else offer

    def _locate_group(self, product_id: str) -> tuple[Segment, int] | None:
        if (location := self.locate_product(product_id)) is None:
            return None
        segment = self.segments[location[0]]
        return segment, int(segment.row_groups[segment.document_rows[location[1]]])

    def get_primary_image_rows(self) -> Array:
        """Return one row for each appearance that has an image and is not deleted."""
        mask = np.concatenate([segment.has_image for segment in self.segments])
        for index, segment in enumerate(self.segments):
            mask[segment.secondary_image_rows + index * self.base.row_count] = False
        mask[self.base.document_rows[self.deleted_documents]] = False
        return np.flatnonzero(mask)

    def iter_products(self) -> Iterator[tuple[str, int]]:
        """Yield the ID and row of every product that is not deleted."""
        for index, segment in enumerate(self.segments):
            documents = np.arange(len(segment.document_rows))
            for i in map(int, documents if index else np.delete(documents, self.deleted_documents)):
                yield segment.product_ids[i], self._get_document_row(index, i)

    def get_postings(self, field: SearchField, term: str) -> Array:
        """Return the sorted primary image rows that have `term` in `field`."""
        postings = [segment.inverted_indexes[field].get_postings(term) for segment in self.segments]
        if len(postings) == 1 or not len(postings[1]):
            return postings[0]
        return np.concatenate([postings[0], postings[1] + self.base.row_count])

    def has_product_code(self, text: str) -> bool:
        """Return whether the whole of `text` is a product's ID, SKU or barcode."""
        code = normalize_product_code(text)
        return any(segment.product_codes.find(code) is not None for segment in self.segments)

    def get_facet_values(self) -> dict[str, list[str]]:
        """Return the values of all scopes. For display, use `FilteredSet.facet_counts`."""
        values: dict[str, dict[str, None]] = defaultdict(dict)
        for facets in self.segment_facets:
            for name, value in facets.pairs:
                values[name][value] = None
        return {name: list(unique_values) for name, unique_values in values.items()}

    def get_candidates(self, rows: Array | Sequence[int], *, centroids: bool = False) -> Candidates:
        return Candidates(self.segments, np.asarray(rows), self._score_attributes, centroids)

    def _score_attributes(self, candidates: Candidates) -> list[Array]:
        return [normalizer.compute_scores(candidates) for normalizer in self.normalizers]

    def clear_caches(self) -> None:
        """Free memory now: cached values refer to the catalog, so only a full GC would free it."""
        for cache in (self.cache, self.filter_cache, self.text_match_cache, self._candidate_cache):
            cache.clear()

    @property
    def all_candidates(self) -> Candidates:
        return self._candidate_cache.get_or_compute(
            "all", lambda: self.get_candidates(np.arange(self.row_count))
        )

    @property
    def centroids(self) -> Candidates:
        cluster_count = len(self.base.cluster_starts) - 1
        return self._candidate_cache.get_or_compute(
            "centroids", lambda: self.get_candidates(np.arange(cluster_count), centroids=True)
        )

    @property
    def reference_sample(self) -> Candidates:
        """A fixed sample for means and variances. It includes the delta only if `base` is small."""
        rows = self.base.reference_rows
        if len(rows) < _BASELINE_SAMPLE_SIZE and len(self.segments) > 1:
            rows = np.concatenate([rows, self.segments[1].reference_rows + self.base.row_count])
        return self._candidate_cache.get_or_compute("reference", lambda: self.get_candidates(rows))

    @property
    def baseline_sample(self) -> Candidates:
        """A subset of `reference_sample` that is small enough to score on every turn."""
        rows = self.reference_sample.rows
        rows = rows[:: -(-len(rows) // _BASELINE_SAMPLE_SIZE) or 1]
        return self._candidate_cache.get_or_compute("baseline", lambda: self.get_candidates(rows))

    @cached_property
    def normalizers(self) -> list[AttributeNormalizer]:
        return [AttributeNormalizer(a, self.reference_sample) for a in self.attributes.values()]

    @cached_property
    def segment_facets(self) -> list[SegmentFacets]:
        classifier = self._fit_color_classifier()
        return [SegmentFacets.get_or_build(s, self.concepts, classifier) for s in self.segments]

    @cached_property
    def facet_table(self) -> FacetTable:
        return FacetTable(self.segments, self.segment_facets)

    def _fit_color_classifier(self) -> ColorClassifier | None:
        """Return None if the shop has its own color facet, or no image to derive one from."""
        names = {name.casefold() for segment in self.segments for name, _ in segment.facet_pairs}
        if names & COLOR_FACET_NAMES or not len(self.reference_sample):
            return None
        directions = self._color_directions
        if directions is None:
            directions = np.zeros((len(BASIC_COLORS), len(self.projection.embedding_mean)))
        return ColorClassifier.fit(self.reference_sample.color_histograms, directions)
