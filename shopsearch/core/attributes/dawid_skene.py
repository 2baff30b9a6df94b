"""Estimate true labels and annotator reliabilities without gold labels (Dawid and Skene, 1979).

Annotator a answers l on an item of class k with probability confusion_matrices[a, k, l]. The model
is fitted by expectation-maximization, with a Dirichlet prior on each row of each matrix.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array, softmax

_PRIOR_ACCURACY, _PRIOR_COUNT = 0.8, 2.0  # The count is per true class.
_PRIOR_FALSE_TIE_RATE = 0.1  # P(answer "same" | a clear difference)
_TIE_RECALL = 0.75  # P(answer "same" | a tie) for an attentive annotator
_TOLERANCE = 1e-3
_MIN_REFERENCE_MARGIN = 0.3  # limits the label weights if every annotator is unreliable


@dataclass(frozen=True, eq=False)
class Votes:
    """Parallel integer arrays, with one entry per vote."""

    items: Array
    annotators: Array
    answers: Array
    shape: tuple[int, int, int]  # the numbers of items, annotators and classes


@dataclass(frozen=True, eq=False)
class DawidSkeneResult:
    confusion_matrices: Array  # (annotators, true class, answer)
    class_priors: Array  # (classes,)
    log_likelihoods: Array  # (items, classes), of each item's votes
    overlap_counts: Array  # (annotators,) votes on items that have another vote

    @classmethod
    def from_parameters(cls, votes: Votes, confusions: Array, class_priors: Array) -> Self:
        has_overlap = np.bincount(votes.items, minlength=votes.shape[0])[votes.items] > 1
        overlap_counts = np.bincount(votes.annotators[has_overlap], minlength=votes.shape[1])
        log_likelihoods = _compute_log_likelihoods(votes, confusions)
        return cls(confusions, class_priors, log_likelihoods, overlap_counts)

    @property
    def reliability(self) -> Array:
        """Each annotator's accuracy on the first and last classes; "same" gets half credit."""
        credit, confusions = np.linspace(0, 1, len(self.class_priors)), self.confusion_matrices
        return (confusions[:, 0] @ credit[::-1] + confusions[:, -1] @ credit) / 2

    @property
    def posterior(self) -> Array:
        """(items, classes)."""
        return softmax(self.log_likelihoods + np.log(self.class_priors))

    def get_weighted_labels(self) -> tuple[Array, Array]:
        """Return each item's class and sample weight; one vote by the best annotator has weight 1.

        The class priors are omitted, because they would override a single vote for a rare class.
        """
        vote_margins = _compute_margins(np.log(self.confusion_matrices).swapaxes(1, 2)).mean(axis=1)
        reference_margin = vote_margins.max(initial=_MIN_REFERENCE_MARGIN)
        weights = np.minimum(_compute_margins(self.log_likelihoods) / reference_margin, 1) ** 2
        return self.log_likelihoods.argmax(axis=1), weights


def fit_dawid_skene(
    votes: Votes,
    prior_logits: Array | None = None,
    *,
    symmetric: bool = False,
    max_iterations: int = 80,
) -> DawidSkeneResult:
    """`prior_logits`, (items, classes), identify annotators whose answers are inverted.

    `symmetric` makes the model invariant to reversing the classes, as swapping a pair does.
    """
    item_count, annotator_count, class_count = votes.shape
    error_rate = (1 - _PRIOR_ACCURACY) / (class_count - 1)
    prior = _PRIOR_COUNT * np.where(np.eye(class_count), _PRIOR_ACCURACY, error_rate)
    confusions = np.tile(prior / _PRIOR_COUNT, (annotator_count, 1, 1))
    class_priors = np.full(class_count, 1 / class_count)
    cells = votes.annotators * class_count + votes.answers
    posterior = np.zeros((item_count, class_count))
    for _ in range(max_iterations if len(votes.items) else 0):
        logits, previous = (
            _compute_log_likelihoods(votes, confusions) + np.log(class_priors),
            posterior,
        )
        posterior = softmax(logits if prior_logits is None else logits + prior_logits)
        if np.abs(posterior - previous).max() < _TOLERANCE:
            break
        sums = [
            np.bincount(cells, w, annotator_count * class_count) for w in posterior[votes.items].T
        ]
        counts = np.stack([column.reshape(-1, class_count) for column in sums], axis=1)
        class_counts = posterior[np.bincount(votes.items, minlength=item_count) > 0].sum(axis=0) + 1
        if symmetric:
            counts, class_counts = counts + counts[:, ::-1, ::-1], np.ones(class_count)
        confusions = (counts + prior) / (counts + prior).sum(axis=2, keepdims=True)
        class_priors = class_counts / class_counts.sum()
    return DawidSkeneResult.from_parameters(votes, confusions, class_priors)


def fit_pairwise_dawid_skene(votes: Votes, prior_logits: Array) -> DawidSkeneResult:
    """Fit the answers (less, same, more), estimating accuracy and false-tie rate separately.

    A joint 3x3 fit would treat random answers on tied pairs as correct and "same" as an error.
    """
    item_count, annotator_count, _ = votes.shape
    is_decisive, binary_logits = votes.answers != 1, prior_logits[:, ::2]
    items, annotators = votes.items[is_decisive], votes.annotators[is_decisive]
    answers, shape = votes.answers[is_decisive] // 2, (item_count, annotator_count, 2)
    binary = fit_dawid_skene(
        Votes(items, annotators, answers, shape), binary_logits, symmetric=True
    )
    # Shrink each accuracy by one standard error toward chance, to discount small samples.
    accuracy = binary.reliability
    error = np.sqrt(accuracy * (1 - accuracy) / (binary.overlap_counts + 2 * _PRIOR_COUNT))
    accuracy = accuracy - np.clip(accuracy - 0.5, -error, error)

    has_overlap = np.bincount(items, minlength=item_count)[votes.items] - is_decisive > 0
    weights = (
        has_overlap * _compute_margins(binary.log_likelihoods + binary_logits)[votes.items] ** 2
    )
    tie_counts = np.bincount(votes.annotators, weights * ~is_decisive, annotator_count)
    totals = np.bincount(votes.annotators, weights, annotator_count)
    tie_rate = (tie_counts + _PRIOR_COUNT * _PRIOR_FALSE_TIE_RATE) / (totals + _PRIOR_COUNT)
    less = np.column_stack([(1 - tie_rate) * accuracy, tie_rate, (1 - tie_rate) * (1 - accuracy)])
    miss_rate = (1 - tie_rate) * (1 - _TIE_RECALL) / 2
    same = np.column_stack([miss_rate, 1 - 2 * miss_rate, miss_rate])
    confusions = np.stack([less, same, less[:, ::-1]], axis=1)
    return DawidSkeneResult.from_parameters(votes, confusions, np.full(3, 1 / 3))


def _compute_log_likelihoods(votes: Votes, confusions: Array) -> Array:
    per_vote = np.log(confusions)[votes.annotators, :, votes.answers]
    return np.column_stack([np.bincount(votes.items, w, votes.shape[0]) for w in per_vote.T])


def _compute_margins(logits: Array) -> Array:
    """Return the difference between the two largest class probabilities on the last axis."""
    probabilities = np.sort(softmax(logits), axis=-1)
    return probabilities[..., -1] - probabilities[..., -2]
