"""Select the next pair to label for a ranker."""

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.pca import PcaBasis

# One pair in this many is random, because actively selected pairs bias the accuracy estimate.
VALIDATION_INTERVAL = 5
_COMPONENT_COUNT, _LOGITS_PER_STD = 64, 2.5


def compute_pair_utilities(
    basis: PcaBasis, direction: Array, queried: Array, candidates: Array
) -> Array:
    """Return each candidate's expected reduction in score variance (Laplace approximation), (m,).

    `queried` (n, d) and `candidates` (m, d) are embedding differences. No labels are needed, so
    pairs queried since the last fit also reduce the utility of similar candidates.
    """
    axes, weights = basis.axes[:, :_COMPONENT_COUNT], _LOGITS_PER_STD * basis.standardize(direction)

    def compute_label_variances(pairs: Array) -> Array:
        return 0.25 * (1 - np.tanh(pairs @ weights / 2) ** 2)

    design, features = queried @ axes, candidates @ axes
    precision = np.eye(axes.shape[1]) + (design.T * compute_label_variances(queried)) @ design
    updates, information = features @ np.linalg.inv(precision), compute_label_variances(candidates)
    gains = information * (updates**2 @ basis.variances[:_COMPONENT_COUNT])
    return gains / (1 + information * (updates * features).sum(axis=1))
