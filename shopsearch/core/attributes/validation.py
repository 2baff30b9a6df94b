"""Cross-validate a ranker and detect convergence."""

from dataclasses import dataclass

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.attributes.ranker import LabeledPairs, fit_ranker

FOLD_COUNT, MIN_HELD_OUT_COUNT, MIN_CONVERGENCE_LABELS = 5, 5, 60
_CONVERGENCE_CORRELATION = 0.98
_ANSWER_CORRELATION = 0.85  # between three-level answers and the perceived difference
_PRIOR_PAIR_COUNT = 20  # the weight of the prior reliability


@dataclass(frozen=True)
class ValidationResult:
    accuracy: float | None  # on held-out labels
    held_out_count: int
    converged: bool  # whether the last third of the labels left the ranking almost unchanged


def fit_and_validate_ranker(
    basis: PcaBasis, initial_direction: Array, prior: float, pairs: LabeledPairs, is_random: Array
) -> tuple[Array, float, ValidationResult]:
    """Return `(direction, reliability, validation)` for `pairs`, which are in labeling order.

    Only pairs with `is_random`, (n,) bool, are held out. The reliability is shrunk toward `prior`.
    """
    direction = fit_ranker(basis, initial_direction, pairs)
    indices = np.flatnonzero(is_random & (pairs.weights > 0.5))
    margins, answers = np.zeros(len(indices)), pairs.answers[indices]
    for fold in range(min(FOLD_COUNT, len(indices))):
        held_out = indices[fold::FOLD_COUNT]
        train_pairs = pairs[np.delete(np.arange(len(pairs)), held_out)]
        fold_direction = basis.standardize(fit_ranker(basis, initial_direction, train_pairs))
        margins[fold::FOLD_COUNT] = pairs.differences[held_out] @ fold_direction
    is_correct = (margins * answers > 0)[answers != 0]

    reliability, converged = prior, False
    if norm := float(np.linalg.norm(margins) * np.linalg.norm(answers)):
        correlation = float(margins @ answers) / norm / _ANSWER_CORRELATION
        reliability += (correlation - prior) * len(indices) / (len(indices) + _PRIOR_PAIR_COUNT)
    if len(pairs) >= MIN_CONVERGENCE_LABELS:
        previous = fit_ranker(basis, initial_direction, pairs[: len(pairs) * 2 // 3])
        converged = has_same_ranking(basis.sample @ previous, basis.sample @ direction)
    accuracy = float(is_correct.mean()) if len(is_correct) >= MIN_HELD_OUT_COUNT else None
    validation = ValidationResult(accuracy, len(is_correct), converged)
    return direction, float(np.clip(reliability, 0.2, 0.95)), validation


def has_same_ranking(scores: Array, other_scores: Array) -> bool:
    has_variance = np.ptp(scores) and np.ptp(other_scores)
    return bool(
        has_variance and np.corrcoef(scores, other_scores)[0, 1] >= _CONVERGENCE_CORRELATION
    )
