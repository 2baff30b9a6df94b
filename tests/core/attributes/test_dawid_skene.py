import numpy as np
import pytest

from shopsearch.core.attributes.dawid_skene import Votes, fit_dawid_skene, fit_pairwise_dawid_skene
from shopsearch.core.attributes.routing import has_better_annotator, select_annotator


def simulate_votes(accuracies, seed=0, item_count=300):
    rng = np.random.default_rng(seed)
    ground_truth = rng.integers(2, size=item_count)
    item, annotator = np.indices((item_count, len(accuracies))).reshape(2, -1)
    is_correct = rng.random(len(item)) < np.take(accuracies, annotator)
    answers = np.where(is_correct, ground_truth[item], 1 - ground_truth[item])
    return Votes(item, annotator, answers, (item_count, len(accuracies), 2)), ground_truth


@pytest.mark.parametrize("seed", range(5))
def test_reliabilities_and_labels_are_recovered_without_gold_labels(seed):
    accuracies = [0.95, 0.85, 0.8, 0.5, 0.2]
    votes, ground_truth = simulate_votes(accuracies, seed)
    model = fit_dawid_skene(votes)
    assert model.reliability == pytest.approx(accuracies, abs=0.1)
    majority = np.bincount(votes.items, votes.answers) > 2.5
    assert (model.posterior.argmax(axis=1) == ground_truth).mean() > (
        majority == ground_truth
    ).mean() + 0.08


@pytest.mark.parametrize("seed", range(5))
def test_weak_prior_identifies_the_inverted_annotator(seed):
    votes, ground_truth = simulate_votes([0.1, 0.9], seed, item_count=40)
    zero_shot_scores = 2 * ground_truth - 1 + np.random.default_rng(seed).normal(size=40)
    model = fit_dawid_skene(votes, np.outer(zero_shot_scores, [-0.5, 0.5]))
    assert model.reliability[0] < 0.3 < 0.7 < model.reliability[1]


@pytest.mark.parametrize("behavior", ["random", "always ties", "inverted"])
def test_ties_of_a_reliable_annotator_do_not_count_as_errors(behavior):
    """Most pairs are ties. Both annotators answer 40; the unreliable one answers 30 more."""
    error_rates = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        ground_truth = rng.choice(3, 70, p=[0.15, 0.7, 0.15])
        zero_shot_scores = 2 * (ground_truth - 1) + rng.normal(0, 0.7, 70)
        noisy_answers = {"random": 2 * rng.integers(2, size=70), "always ties": np.ones(70, int)}
        answers = np.r_[ground_truth[:40], noisy_answers.get(behavior, 2 - ground_truth)]
        votes = Votes(np.r_[:40, :70], np.repeat([0, 1], [40, 70]), answers, (70, 2, 3))
        model = fit_pairwise_dawid_skene(votes, np.outer(zero_shot_scores, [-0.7, 0, 0.7]))
        assert model.reliability[0] > model.reliability[1]
        labels, weights = model.get_weighted_labels()
        error_rates.append(weights @ (labels != ground_truth) / weights.sum())
    assert np.mean(error_rates) < 0.1


def test_routing_selects_the_most_reliable_annotator_until_confident():
    votes, _ = simulate_votes([0.65, 0.97, 0.87], item_count=3000)
    model = fit_dawid_skene(Votes(votes.items, votes.annotators, votes.answers, (3000, 4, 2)))
    uncertain, certain, uncalibrated = np.array([0.4, 0.6]), np.array([0.02, 0.98]), 3
    assert select_annotator(model, None, [0, 1, 2, uncalibrated], 0.9) == 1
    assert select_annotator(model, uncertain, [0, 2], 0.9) == 2
    assert select_annotator(model, uncertain, [], 0.9) is None
    assert select_annotator(model, certain, [0, 2], 0.9) is None
    assert select_annotator(model, certain, [2, uncalibrated], 0.9) == uncalibrated
    assert [has_better_annotator(model, index, range(4)) for index in range(4)] == [
        True,
        False,
        False,
        False,
    ]
    assert not has_better_annotator(model, 0, [0, uncalibrated])
