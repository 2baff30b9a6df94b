"""Fit an attribute direction by regressing a color histogram statistic on image embeddings."""

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.vision.color_and_mask import get_palette

_HUMAN_CORRELATION = 0.92  # assumed, between a histogram statistic and human judgments
_L2_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)


def compute_color_statistic(name: str, histograms: Array) -> Array:
    """Return the mean CIELAB `lightness` or chroma (`saturation`) of square-root histograms."""
    lab = get_palette()
    bin_values = {"lightness": lab[:, 0], "saturation": np.hypot(lab[:, 1], lab[:, 2])}[name]
    frequencies = np.square(histograms.astype(np.float32))
    return frequencies @ bin_values / frequencies.sum(axis=1).clip(1e-9)


def fit_color_direction(embeddings: Array, values: Array, prior: Array) -> tuple[Array, float]:
    """Return a ridge direction, shrunk toward `prior` (d,), and its leave-one-out reliability."""
    from sklearn.linear_model import RidgeCV

    centered, target = embeddings - embeddings.mean(axis=0), (values - values.mean()) / values.std()
    scores = centered @ prior
    prior = prior * max(scores @ target, 0) / (scores @ scores)
    model = RidgeCV(_L2_PENALTIES, scoring="neg_mean_squared_error", store_cv_results=True)
    model.fit(centered.astype(float), target - centered @ prior)
    predictions = centered @ prior + model.cv_results_[:, _L2_PENALTIES.index(model.alpha_)]
    return prior + model.coef_, float(_HUMAN_CORRELATION * np.corrcoef(predictions, target)[0, 1])
