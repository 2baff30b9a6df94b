"""A pairwise logistic ranker: P(first > second) = sigmoid(w . (first - second)).

A tie is half a label in each direction. The zero-shot score is a weakly penalized feature and
orders a few pseudo-labeled pairs, so that early labels adjust it instead of replacing it.
"""

from dataclasses import dataclass

import numpy as np

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.attributes.pca import PcaBasis

# Chosen on the Zappos pairs outside every official test split.
_L2_PENALTY, _ZERO_SHOT_SCALE = 1 / 1.5, 0.5
_PSEUDO_PAIR_COUNT, _PSEUDO_TOTAL_WEIGHT = 100, 5.0


@dataclass(frozen=True, eq=False)
class LabeledPairs:
    differences: Array  # (n, d) first - second
    answers: Array  # (n,) 1 for more, 0 for the same, -1 for less
    weights: Array  # (n,) confidence in [0, 1]

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, index: Array | slice) -> "LabeledPairs":
        return LabeledPairs(self.differences[index], self.answers[index], self.weights[index])


def fit_ranker(basis: PcaBasis, initial_direction: Array, pairs: LabeledPairs) -> Array:
    """Return the unit direction, (d,), that best orders `pairs`."""
    from sklearn.linear_model import LogisticRegression

    axes = np.column_stack([_ZERO_SHOT_SCALE * basis.standardize(initial_direction), basis.axes])
    pseudo_pairs = basis.sample_differences(_PSEUDO_PAIR_COUNT) @ axes
    pseudo_pairs *= np.sign(pseudo_pairs[:, :1])
    pseudo_weights = np.full(_PSEUDO_PAIR_COUNT, _PSEUDO_TOTAL_WEIGHT / _PSEUDO_PAIR_COUNT)
    is_tie = pairs.answers == 0
    ordered_pairs = pairs.differences @ axes * np.where(is_tie, 1, pairs.answers)[:, None]
    weights = np.where(is_tie, pairs.weights / 2, pairs.weights)
    features = np.concatenate([pseudo_pairs, ordered_pairs, -ordered_pairs[is_tie]])
    weights = np.concatenate([pseudo_weights, weights, weights[is_tie]])
    # The classifier requires two classes, so every second pair is reversed.
    signs = np.resize([1, -1], len(features))
    model = LogisticRegression(alpha=_L2_PENALTY, fit_intercept=False, max_iter=300)
    model.fit((features * signs[:, None]).astype(np.float32), signs, weights)
    direction = axes @ model.coef_[0]
    return l2_normalize(direction if direction.any() else initial_direction)
