"""The PCA basis of a catalog's embeddings, in which rankers and classifiers are fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array

_MAX_COMPONENTS = 256


@dataclass(frozen=True, eq=False)
class PcaBasis:
    sample: Array  # (n, d) centered embeddings
    mean: Array  # (d,)
    axes: Array  # (d, k) principal axes, scaled so that the sample's total variance is one
    variances: Array  # (k,) along `axes`

    @classmethod
    def fit(cls, embeddings: Array) -> Self:
        from sklearn.decomposition import PCA

        count = max(1, min(_MAX_COMPONENTS, len(embeddings) - 1, embeddings.shape[1]))
        with np.errstate(invalid="ignore"):  # A sample of identical images has zero variance.
            pca = PCA(count, svd_solver="full").fit(embeddings)
        variances = (pca.singular_values_**2 / len(embeddings)).clip(1e-9)
        axes = pca.components_.T / np.sqrt(variances.sum())
        return cls(embeddings - pca.mean_, pca.mean_, axes, variances / variances.sum())

    def standardize(self, direction: Array) -> Array:
        """Scale `direction` so that the sample's scores have unit variance."""
        return direction / max((self.sample @ direction).std(), 1e-9)

    def sample_differences(self, count: int) -> Array:
        """Return the differences of `count` random pairs, (count, d), using a fixed seed."""
        first, second = np.random.default_rng(0).integers(len(self.sample), size=(2, count))
        return self.sample[first] - self.sample[second]
