"""Fit the pick model to finished searches, in which the target product is known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shopsearch.core.arrays import Array, softmax
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.similarity import BLOCK_INDICATORS
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL, PickEvidence, PickModel

MIN_SEARCH_COUNT = 40
HOLDOUT_INTERVAL = 4  # A search is held out if its `key` is a multiple of this.
MIN_Z_SCORE = 1.64  # of the held-out improvement: one-sided 95%
_PRIOR_STD = 0.4  # of each log scale and logit around its default
_CARRIED_WEIGHT = 0.7  # of a user's attention posterior, against the shop's prior


class FinishedSearch(NamedTuple):
    target: int
    picks: Sequence[PickEvidence]  # each with a `row`; at least one
    key: int = 0  # Random and stable, so that a search stays in the same split on every refit.


class PickModelFit(NamedTuple):
    model: PickModel
    # The geometric mean probability of a held-out pick, under the baseline and the fitted model.
    baseline_probability: float
    fitted_probability: float
    is_improvement: bool


class _PickDataset:
    def __init__(self, catalog: Catalog, searches: Sequence[FinishedSearch]) -> None:
        picks = [(index, pick) for index, search in enumerate(searches) for pick in search.picks]
        # Per pick, the picked row and then the others, concatenated.
        options = [list(dict.fromkeys([pick.row, *pick.shown_rows])) for _, pick in picks]
        self._search_indices = np.array([index for index, _ in picks])
        self._option_counts = np.array(list(map(len, options)))
        self._starts = self._option_counts.cumsum() - self._option_counts
        targets = np.array([search.target for search in searches])[self._search_indices]
        differences = (
            catalog.get_candidates(
                np.array([row for rows in options for row in rows])
            ).similarity_features
            - catalog.get_candidates(targets.repeat(self._option_counts)).similarity_features
        )
        self._block_distances = np.square(differences, dtype=np.float64) @ BLOCK_INDICATORS
        self.pick_count = len(picks)

    def compute_log_joint(self, model: PickModel) -> Array:
        """Return log p(attention mode, picks | target): (attention modes, searches)."""
        weights = np.exp(-np.sqrt(np.square(model.block_scales) @ self._block_distances.T))
        probabilities = weights[:, self._starts] / np.add.reduceat(weights, self._starts, axis=1)
        lapse_probabilities = model.lapse_rate / self._option_counts
        log_likelihoods = np.log(probabilities * (1 - model.lapse_rate) + lapse_probabilities)
        totals = np.array([np.bincount(self._search_indices, row) for row in log_likelihoods])
        return np.asarray(totals + np.log(model.attention_prior)[:, None])

    def compute_log_likelihoods(self, model: PickModel) -> Array:
        return np.asarray(np.logaddexp.reduce(self.compute_log_joint(model), axis=0))


def fit_pick_model(
    catalog: Catalog, searches: Sequence[FinishedSearch], baseline: PickModel
) -> PickModelFit | None:
    """Return the MAP model and its held-out comparison with `baseline`; None for too few data."""
    from scipy.optimize import minimize

    splits = [
        [s for s in searches if bool(s.key % HOLDOUT_INTERVAL) is flag] for flag in (True, False)
    ]
    if len(searches) < MIN_SEARCH_COUNT or min(map(len, splits)) < 2:
        return None
    train, held_out = (_PickDataset(catalog, split) for split in splits)

    def compute_loss(offsets: Array) -> float:
        log_likelihood = train.compute_log_likelihoods(_perturb_default_model(offsets)).sum()
        return float(np.square(offsets / _PRIOR_STD).sum() / 2 - log_likelihood) / train.pick_count

    parameter_count = np.size(baseline.block_scales) + len(baseline.attention_prior) + 1
    result = minimize(compute_loss, np.zeros(parameter_count), bounds=[(-2, 2)] * parameter_count)
    model = _perturb_default_model(result.x)
    before, after = map(held_out.compute_log_likelihoods, (baseline, model))
    standard_error = (after - before).std(ddof=1) / np.sqrt(len(before))
    return PickModelFit(
        model,
        float(np.exp(before.sum() / held_out.pick_count)),
        float(np.exp(after.sum() / held_out.pick_count)),
        is_improvement=bool((after - before).mean() > MIN_Z_SCORE * standard_error),
    )


def _perturb_default_model(offsets: Array) -> PickModel:
    """`offsets` are added to the logs of the scales, the attention prior and the lapse rate."""
    default = DEFAULT_PICK_MODEL
    scale_count = np.size(default.block_scales)
    factors = np.exp(offsets[:scale_count]).reshape(np.shape(default.block_scales))
    prior = softmax(np.log(default.attention_prior) + offsets[scale_count:-1])
    return PickModel(
        tuple(map(tuple, (factors * default.block_scales).tolist())),
        tuple(prior.tolist()),
        float(default.lapse_rate * np.exp(offsets[-1])),
    )


def adapt_attention_prior(
    catalog: Catalog, searches: Sequence[FinishedSearch], model: PickModel
) -> PickModel:
    """Return `model` with its attention prior moved toward one user's earlier `searches`."""
    if not searches:
        return model
    log_prior = np.log(model.attention_prior)
    log_likelihoods = _PickDataset(catalog, searches).compute_log_joint(model) - log_prior[:, None]
    posterior = softmax(log_prior + log_likelihoods.sum(axis=1))
    prior = _CARRIED_WEIGHT * posterior + (1 - _CARRIED_WEIGHT) * np.exp(log_prior)
    return replace(model, attention_prior=tuple(prior.round(4).tolist()))
