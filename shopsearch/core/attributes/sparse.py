"""Find the products nearest to a hyperplane by scanning binary codes (Wu, 2018).

A sparse classifier, distilled from the hyperplane, scores every product. A shortlist is then
reranked with exact scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.binary_codes import GROUP_SIZE, Codebook, compute_partial_scores
from shopsearch.core.attributes.classifier import Hyperplane
from shopsearch.core.attributes.pca import PcaBasis

NONZERO_COUNT, SHORTLIST_SIZE = 17 * GROUP_SIZE, 256
_L2_PENALTY = 0.01


@dataclass(frozen=True, eq=False)
class SparseClassifier:
    """A linear model on binary codes, quantized so that no score overflows int16."""

    bit_indices: Annotated[Array, "used"]  # (groups, GROUP_SIZE)
    weights: Annotated[Array, "weights"]  # (groups,) int16
    bias: Annotated[Array, "bias"]  # (1,) int16

    @classmethod
    def from_hyperplane(cls, hyperplane: Hyperplane, basis: PcaBasis, codebook: Codebook) -> Self:
        """Select the bits with the largest ridge weights, and refit on those bits."""
        from sklearn.linear_model import Ridge

        indices = np.argsort(-np.abs(codebook.readout @ hyperplane.direction))[:NONZERO_COUNT]
        sample = basis.sample + basis.mean
        bits, scores = codebook.encode(sample, indices), hyperplane.compute_scores(sample)
        weights = Ridge(_L2_PENALTY * len(bits)).fit(bits.astype(float), scores).coef_
        # Similar weights share one value, so that a scan counts bits instead of multiplying.
        groups = np.argsort(weights).reshape(-1, GROUP_SIZE)
        weights = weights[groups].mean(axis=1)
        bias = scores.mean() - bits.mean(axis=0)[groups].sum(axis=1) @ weights
        max_score = max(GROUP_SIZE * np.abs(weights).sum() + abs(bias), 1e-9)
        scale = (2**15 - 1 - NONZERO_COUNT) / max_score
        quantized = np.rint(np.append(weights, bias) * scale).astype(np.int16)
        return cls(indices[groups], quantized[:-1], quantized[-1:])

    def scan(self, codes: Array, count: int) -> Array:
        """Return the scores, (count,) int16, of the first `count` packed `codes`."""
        return compute_partial_scores(codes, self.bit_indices, self.weights, int(self.bias[0]))[
            :count
        ]


def find_nearest_to_hyperplane(
    scores: Array, is_eligible: Array, compute_exact_scores: Callable[[Array], Array]
) -> Array:
    """Shortlist the eligible indices with the smallest `abs(scores)`; sort by exact distance."""
    if not (count := min(SHORTLIST_SIZE, int(np.count_nonzero(is_eligible)))):
        return np.zeros(0, np.intp)
    # Ineligible indices get the distance 0xFFFF, which exceeds every score.
    distances = np.abs(scores).view(np.uint16) | (is_eligible.astype(np.uint16) - np.uint16(1))
    threshold = np.partition(distances, count - 1)[count - 1]
    shortlist = np.flatnonzero(distances <= threshold)[: 4 * SHORTLIST_SIZE]
    return shortlist[np.abs(compute_exact_scores(shortlist)).argsort()]
