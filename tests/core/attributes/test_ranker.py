import numpy as np
import pytest

from shopsearch.core.attributes.active_learning import compute_pair_utilities
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.attributes.ranker import LabeledPairs, fit_ranker
from shopsearch.core.attributes.validation import fit_and_validate_ranker

AXES = np.eye(12)
TRUE_DIRECTION, ZERO_SHOT_DIRECTION = AXES[0], AXES[0] + 1.5 * AXES[1]


@pytest.fixture
def basis():
    return PcaBasis.fit(np.random.default_rng(0).normal(size=(500, 12)).astype(np.float32))


def label_pairs(differences):
    margins = differences @ TRUE_DIRECTION
    return LabeledPairs(
        differences, np.sign(margins) * (np.abs(margins) > 0.5), np.ones(len(margins))
    )


def compute_correlation(basis, direction):
    return np.corrcoef(basis.sample @ direction, basis.sample @ TRUE_DIRECTION)[0, 1]


def test_many_labels_correct_the_initial_direction_and_one_does_not_replace_it(basis):
    pairs = label_pairs(basis.sample_differences(300)[100:])
    assert (
        compute_correlation(basis, ZERO_SHOT_DIRECTION)
        < 0.6
        < 0.97
        < compute_correlation(basis, fit_ranker(basis, ZERO_SHOT_DIRECTION, pairs))
    )
    after_one = fit_ranker(basis, ZERO_SHOT_DIRECTION, pairs[:1])
    assert np.corrcoef(basis.sample @ after_one, basis.sample @ ZERO_SHOT_DIRECTION)[0, 1] > 0.8


def test_ties_alone_improve_the_ranker(basis):
    pairs = label_pairs(basis.sample_differences(400)[100:])
    assert (
        compute_correlation(
            basis, fit_ranker(basis, ZERO_SHOT_DIRECTION, pairs[pairs.answers == 0])
        )
        > 0.85
    )


def test_inverted_initial_direction_is_corrected(basis):
    assert (
        compute_correlation(
            basis,
            fit_ranker(basis, -TRUE_DIRECTION, label_pairs(basis.sample_differences(160)[100:])),
        )
        > 0.8
    )


def test_low_margin_pair_has_more_utility_than_high_margin_or_repeated_pair(basis):
    close, obvious, repeated = 2 * AXES[2], 2 * AXES[2] + 3 * TRUE_DIRECTION, 2 * AXES[3]
    utilities = compute_pair_utilities(
        basis, TRUE_DIRECTION, np.tile(repeated, (20, 1)), np.array([close, obvious, repeated])
    )
    assert utilities[0] > 5 * utilities[1:].max()


def test_reliability_is_measured_on_held_out_labels(basis):
    pairs = label_pairs(basis.sample_differences(400)[100:])
    is_random = np.ones(len(pairs), bool)
    _, reliability, validation = fit_and_validate_ranker(
        basis, ZERO_SHOT_DIRECTION, 0.5, pairs, is_random
    )
    assert (validation.accuracy > 0.95, reliability > 0.9, validation.converged) == (True,) * 3

    noise = LabeledPairs(
        pairs.differences, np.random.default_rng(0).permutation(pairs.answers), pairs.weights
    )
    _, reliability, validation = fit_and_validate_ranker(
        basis, ZERO_SHOT_DIRECTION, 0.8, noise, is_random
    )
    assert (validation.accuracy < 0.6, reliability < 0.3, validation.converged) == (
        True,
        True,
        False,
    )


def test_actively_selected_pairs_are_not_held_out(basis):
    pairs = label_pairs(basis.sample_differences(30))
    _, reliability, validation = fit_and_validate_ranker(
        basis, ZERO_SHOT_DIRECTION, 0.5, pairs, np.zeros(30, bool)
    )
    assert (reliability, validation.accuracy) == (0.5, None)
