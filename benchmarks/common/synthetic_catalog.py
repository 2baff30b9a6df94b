"""Generate a synthetic catalog of any size from source documents.

Each product is a source product plus a random combination of differences between its neighbors,
so it is about as far from its source as the source's nearest neighbor is.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.index.snapshot import Document, Offer
from shopsearch.core.vision.features import ImageFeatures, deserialize_features, serialize_features

NEIGHBOR_COUNT, DIFFERENCE_COUNT, BATCH_SIZE = 24, 4, 5000


class SyntheticCatalogGenerator:
    def __init__(self, source_documents: Sequence[Document]) -> None:
        self._documents = source_documents
        self._features = deserialize_features([d.image_features[0] for d in source_documents])
        distances = -self._features.embeddings @ self._features.embeddings.T
        self._neighbors = np.argpartition(distances, NEIGHBOR_COUNT, axis=1)[:, :NEIGHBOR_COUNT]

    def generate_features(self, start: int, count: int) -> tuple[Array, ImageFeatures]:
        """Return the source rows and features of `count` products. `start` is the random seed."""
        rng, features = np.random.default_rng(start), self._features
        source_rows = rng.integers(len(self._documents), size=count)
        columns = rng.integers(NEIGHBOR_COUNT, size=(count, 2 * DIFFERENCE_COUNT))
        pairs = self._neighbors[source_rows[:, None], columns]
        weights = rng.normal(0, 0.4, (DIFFERENCE_COUNT, count, 1)).astype(np.float32)

        def perturb_values(values: Array) -> Array:
            result = values[source_rows]
            for n, weight in enumerate(weights):
                result += weight * (values[pairs[:, 2 * n]] - values[pairs[:, 2 * n + 1]])
            return result

        # Packed descriptors do not support arithmetic, so bytes are copied from a neighbor.
        shapes = features.shape_descriptors
        swap_mask = rng.random(shapes[source_rows].shape, np.float32) < 0.4
        return source_rows, ImageFeatures(
            l2_normalize(perturb_values(features.embeddings)),
            perturb_values(features.pooled_hidden_states),
            l2_normalize(perturb_values(features.color_histograms).clip(0)),
            perturb_values(features.silhouettes),
            np.where(swap_mask, shapes[pairs[:, 0]], shapes[source_rows]),
        )

    def generate_documents(self, count: int) -> Iterator[Document]:
        """Each document is its own group. The facet `range` is "rare" on every hundredth."""
        for start in range(0, count, BATCH_SIZE):
            source_rows, features = self.generate_features(start, min(BATCH_SIZE, count - start))
            rows = zip(source_rows, serialize_features(features), strict=True)
            for index, (source_row, serialized) in enumerate(rows, start):
                source, id = self._documents[source_row], f"s{index:07}"
                facets = {**source.facets, "range": ["rare" if index % 100 == 0 else "usual"]}
                offers = {"": Offer(20.0 + index * 7919 % 280)}
                yield Document(
                    id, id, source.title, facets=facets, offers=offers, image_features=[serialized]
                )
