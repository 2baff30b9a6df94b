"""PCA projections, fitted on one catalog, for shape descriptors and similarity features."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.vision.color_and_mask import get_palette
from shopsearch.core.vision.descriptor import unpack_descriptors
from shopsearch.core.vision.features import ImageFeatures

SHAPE_DIM = 512


class FeatureBlock(NamedTuple):
    dim: int
    weight: float


# Each block is reduced to `dim` principal components and scaled to a total variance of `weight`.
# The weights come from a coarse grid search with simulated users, on no test product.
FEATURE_BLOCKS = {
    "hidden_state": FeatureBlock(32, 0.55),
    "embedding": FeatureBlock(13, 0.09),
    "mean_color": FeatureBlock(3, 0.16),
    "color_histogram": FeatureBlock(8, 0.12),
    "silhouette": FeatureBlock(8, 0.08),
}
SIMILARITY_DIM = sum(block.dim for block in FEATURE_BLOCKS.values())
CLUSTERING_DIM, _SHAPE_WEIGHT = SIMILARITY_DIM + 48, 1.3


def _get_block_inputs(features: ImageFeatures) -> dict[str, Array]:
    return {
        "hidden_state": features.pooled_hidden_states,
        "embedding": features.embeddings,
        "mean_color": np.square(features.color_histograms) @ get_palette() / 50,
        "color_histogram": features.color_histograms,
        "silhouette": features.silhouettes,
    }


def _fit_pca(centered: Array, dim: int) -> Array:
    """Return (inputs, dim) components by randomized subspace iteration, padded with zeros."""
    rank = min(dim + 64, *centered.shape)
    subspace = np.random.default_rng(0).standard_normal((centered.shape[1], rank), np.float32)
    for _ in range(2):
        subspace = np.linalg.qr(centered.T @ (centered @ subspace))[0]
    reduced = centered @ subspace
    components = subspace @ np.linalg.eigh(reduced.T @ reduced)[1][:, ::-1][:, :dim]
    return np.pad(components, ((0, 0), (0, dim - components.shape[1]))).astype(np.float32)


@dataclass(frozen=True)
class CatalogProjection:
    embedding_mean: Annotated[Array, "mean"]  # (d,)
    shape_mean: Annotated[Array, "shape_mean"]  # (k,)
    shape_components: Annotated[Array, "shape_axes"]  # (k, SHAPE_DIM)
    feature_mean: Annotated[Array, "feature_mean"]  # (inputs,)
    feature_components: Annotated[Array, "feature_axes"]  # (inputs, SIMILARITY_DIM)

    @classmethod
    def fit(cls, features: ImageFeatures) -> Self:
        """Fit on a sample of primary images. If `features` is empty, so is every array."""
        from scipy.linalg import block_diag

        if not len(features.embeddings):
            return cls(*[np.zeros(0, np.float32)] * 5)
        shapes = unpack_descriptors(features.shape_descriptors)
        shape_mean = shapes.mean(axis=0)
        shape_components = _fit_pca(l2_normalize(shapes - shape_mean), SHAPE_DIM)
        means, blocks = [], []
        for name, inputs in _get_block_inputs(features).items():
            means.append(inputs.mean(axis=0))
            block = _fit_pca(inputs - means[-1], FEATURE_BLOCKS[name].dim)
            variance = ((inputs - means[-1]) @ block).var(axis=0).sum()
            blocks.append(block * np.sqrt(FEATURE_BLOCKS[name].weight / max(variance, 1e-2)))
        components = block_diag(*blocks).astype(np.float32)
        embedding_mean = features.embeddings.mean(axis=0)
        return cls(embedding_mean, shape_mean, shape_components, np.concatenate(means), components)

    def compute_similarity_features(self, features: ImageFeatures) -> Array:
        """Return (n, SIMILARITY_DIM), with a mean squared norm of about 1 over the catalog."""
        inputs = np.hstack(list(_get_block_inputs(features).values()))
        return np.asarray((inputs - self.feature_mean) @ self.feature_components)

    def compute_shape_descriptors(self, features: ImageFeatures, dim: int = SHAPE_DIM) -> Array:
        centered = unpack_descriptors(features.shape_descriptors) - self.shape_mean
        return np.asarray(l2_normalize(centered) @ self.shape_components[:, :dim])

    def compute_clustering_features(self, features: ImageFeatures) -> Array:
        """Return (n, CLUSTERING_DIM). Shape components keep a sketch's matches in few clusters."""
        shapes = self.compute_shape_descriptors(features, CLUSTERING_DIM - SIMILARITY_DIM)
        return np.hstack([self.compute_similarity_features(features), _SHAPE_WEIGHT * shapes])

    def project_shapes(self, shapes: Array) -> Array:
        """Project descriptors or queries (n, k) to (n, SHAPE_DIM)."""
        return np.asarray(shapes @ self.shape_components)
