"""Select the annotator for an item, minimizing the number of answers collected."""

from collections.abc import Sequence

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.dawid_skene import DawidSkeneResult

# Chosen on simulated annotators.
MIN_CALIBRATION_ANSWERS, _MAX_RELIABILITY_GAP = 10, 0.15
# The first level is the default. Each later one applies once no item is left at the previous one.
CONFIDENCE_LEVELS = (0.9, 0.99, 0.999)


def is_uncertain(posterior: Array, confidence: float) -> Array:
    """Return whether both the first and the last class of `posterior` (..., classes) are plausible.

    Uncertainty about the middle class ("same") is ignored: it has little effect on a ranker.
    """
    first, last = posterior[..., 0], posterior[..., -1]
    return (np.minimum(first, last) > 1 - confidence) & (first + last > 0.5)


def is_uncalibrated(model: DawidSkeneResult, annotator: int) -> bool:
    return bool(model.overlap_counts[annotator] < MIN_CALIBRATION_ANSWERS)


def select_annotator(
    model: DawidSkeneResult, posterior: Array | None, available: Sequence[int], confidence: float
) -> int | None:
    """Return one of `available`, or None if the item needs no more answers.

    An unlabeled (`posterior` is None) or uncertain item goes to the most reliable annotator. Any
    other item is used only to calibrate a new annotator.
    """
    if posterior is None or is_uncertain(posterior, confidence):
        return max(available, key=model.reliability.item, default=None)
    return next((annotator for annotator in available if is_uncalibrated(model, annotator)), None)


def has_better_annotator(model: DawidSkeneResult, annotator: int, available: Sequence[int]) -> bool:
    """Return whether `annotator` and a much more reliable one of `available` are calibrated."""
    is_better = model.reliability > model.reliability[annotator] + _MAX_RELIABILITY_GAP
    return not is_uncalibrated(model, annotator) and any(
        is_better[other] and not is_uncalibrated(model, other) for other in available
    )
