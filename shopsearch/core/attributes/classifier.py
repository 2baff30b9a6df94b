"""A concept as a linear classifier on image embeddings, fitted to binary labels."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes import validation
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.kernels import compute_row_dots

# Chosen on Zappos product types, genders, heel heights and brands, which no benchmark reports on.
_L2_PENALTY = 0.1
_MAX_PSEUDO_POSITIVES, _PSEUDO_POSITIVE_TOTAL_WEIGHT = 16, 2.0


@dataclass(frozen=True, eq=False)
class LabeledEmbeddings:
    embeddings: Array  # (n, d)
    labels: Array  # (n,) bool
    weights: Array  # (n,) confidence in [0, 1]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Array | slice) -> "LabeledEmbeddings":
        return LabeledEmbeddings(self.embeddings[index], self.labels[index], self.weights[index])


@dataclass(frozen=True, eq=False)
class Hyperplane:
    direction: Annotated[Array, "direction"]  # (d,) float32
    offset: Annotated[float, "offset"]

    def compute_scores(self, embeddings: Array) -> Array:
        """Return the log-odds of the positive class."""
        return embeddings @ self.direction + self.offset


@dataclass(frozen=True, eq=False)
class LearnedConcept:
    name: str
    hyperplane: Hyperplane
    known_labels: dict[str, bool]  # by product ID; these override the hyperplane

    def compute_scores(self, segment: Segment) -> Array:
        if not (mean := segment.projection.embedding_mean).size:
            return np.zeros(segment.row_count, np.float32)
        table, rows = segment.row_table, np.arange(segment.row_count)
        query = np.array(self.hyperplane.direction[None], np.float32)
        dots = compute_row_dots(table.embeddings, table.embedding_scales, rows, query)
        return dots[0] + self.hyperplane.compute_scores(mean)

    def get_member_mask(self, segment: Segment) -> Array:
        version = (self.hyperplane.direction.tobytes(), self.hyperplane.offset)
        mask = segment.has_image & segment.cache.get_or_compute_versioned(
            ("concept", self.name), version, lambda: self.compute_scores(segment) > 0
        )
        for product_id, label in self.known_labels.items():
            if (document := segment.product_ids.find(product_id)) is not None:
                mask[segment.document_rows[document]] = label
        return mask


def fit_concept(basis: PcaBasis, initial_direction: Array, data: LabeledEmbeddings) -> Hyperplane:
    """Fit a logistic regression to `data` and to pseudo-labels from `initial_direction`.

    The weight of the pseudo-labels decays with the number of positive labels in `data`.
    """
    from sklearn.linear_model import LogisticRegression

    ranked = basis.sample[np.argsort(-basis.sample @ initial_direction)]
    count, last = min(_MAX_PSEUDO_POSITIVES, max(1, len(ranked) // 10)), len(ranked) - 1
    negatives = ranked[np.linspace(min(3 * count, last), last, 4 * count).astype(int)]
    pseudo_weight = _PSEUDO_POSITIVE_TOTAL_WEIGHT / count / (1 + data.labels.sum())
    model = LogisticRegression(alpha=_L2_PENALTY, max_iter=300).fit(
        np.concatenate([ranked[:count], negatives, data.embeddings - basis.mean]) @ basis.axes,
        np.concatenate([np.arange(5 * count) < count, data.labels]),
        np.concatenate([np.full(5 * count, pseudo_weight), data.weights]),
    )
    direction = (basis.axes @ model.coef_[0]).astype(np.float32)
    return Hyperplane(direction, float(model.intercept_[0] - basis.mean @ direction))


def fit_and_validate_concept(
    basis: PcaBasis, initial_direction: Array, data: LabeledEmbeddings
) -> tuple[Hyperplane, validation.ValidationResult]:
    """`data` is in labeling order. Actively sampled items are hard, so accuracy is pessimistic."""
    hyperplane = fit_concept(basis, initial_direction, data)
    count, accuracy, converged = len(data), None, False
    if count >= 2 * validation.MIN_HELD_OUT_COUNT:
        predictions = np.zeros(count, bool)
        for fold in range(validation.FOLD_COUNT):
            held_out = np.arange(count) % validation.FOLD_COUNT == fold
            model = fit_concept(basis, initial_direction, data[~held_out])
            predictions[held_out] = model.compute_scores(data.embeddings[held_out]) > 0
        accuracy = float((predictions == data.labels).mean())
    if count >= validation.MIN_CONVERGENCE_LABELS:
        previous = fit_concept(basis, initial_direction, data[: count * 2 // 3])
        scores = (model.compute_scores(basis.sample) for model in (previous, hyperplane))
        converged = validation.has_same_ranking(*scores)
    return hyperplane, validation.ValidationResult(accuracy, count, converged)
