from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from shopsearch.core.dialogue import (
    DEFAULT_SECONDS,
    PROMPT_KINDS,
    LearnedPolicy,
    select_next_prompt,
)
from shopsearch.core.evaluation.baselines import select_round_robin_prompt
from shopsearch.core.evaluation.methods import compare_methods
from shopsearch.core.evaluation.metrics import EpisodeResult, MethodComparison
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.rl.trainer import PolicyTrainer, PolicyTrainingConfig
from shopsearch.core.simulation.episode import make_policy_selector, rollout
from shopsearch.core.simulation.population import UserPopulation, select_targets

CONFIG = PolicyTrainingConfig(
    epoch_count=2, max_epoch_episodes=25, max_validation_episodes=15, gradient_steps=250
)


def build_population(catalog, split, **options):
    filtered_set = filter_products(catalog)
    sketches = dict.fromkeys(select_targets(filtered_set, split).tolist())
    return UserPopulation(filtered_set, sketches, **options)


def build_trainer(catalog, config=CONFIG, **options):
    populations = (build_population(catalog, split, **options) for split in ("train", "validation"))
    return PolicyTrainer(*populations, None, config)


@pytest.fixture(scope="module")
def policy(large_catalog):
    return build_trainer(large_catalog).run()


@pytest.fixture(scope="module")
def population(large_catalog):
    return build_population(large_catalog, "test")


def test_splits_are_disjoint_and_proportional(large_catalog):
    filtered_set = filter_products(large_catalog)
    splits = [set(select_targets(filtered_set, name)) for name in ("train", "validation", "test")]
    assert len(set.union(*splits)) == sum(map(len, splits)) == 4000
    assert [len(split) / 4000 for split in splits] == pytest.approx([0.7, 0.1, 0.2], abs=0.03)


def test_training_state_equals_the_state_served_from_stored_turns(
    large_catalog, population, policy, monkeypatch
):
    """Serving has no access to the target, so equal states show that training does not use it."""
    trainer, served_states = build_trainer(large_catalog), []

    def record_state(self, state):
        served_states.append(state)
        return np.zeros(len(PROMPT_KINDS))

    episodes = list(islice(rollout(population.start_episode(0), make_policy_selector(policy)), 4))
    monkeypatch.setattr(LearnedPolicy, "compute_q_values", record_state)
    for episode in episodes:
        belief = Belief(population.filtered_set, list(episode.belief.evidence))
        select_next_prompt(belief, episode.history, PROMPT_KINDS, policy)
    expected = [trainer._build_state_vector(episode, PROMPT_KINDS) for episode in episodes]
    np.testing.assert_array_equal(served_states, expected)
    assert len(np.unique(served_states, axis=0)) == 4


@pytest.mark.parametrize(("fast", "slow"), [("pick", "question"), ("question", "pick")])
def test_policy_learns_to_prefer_the_faster_prompt_type(large_catalog, population, fast, slow):
    policy = build_trainer(large_catalog, seconds=DEFAULT_SECONDS | {fast: 9.0, slow: 400.0}).run()
    assert make_policy_selector(policy, [slow, fast])(population.start_episode(0)).kind == fast


def test_only_enabled_prompt_kinds_are_selected(population, policy):
    selector = make_policy_selector(policy, ["question", "compare"])
    *_, episode = islice(rollout(population.start_episode(1), selector), 8)
    assert {entry.prompt_kind for entry in episode.history} == {"question", "compare"}


def test_lower_validation_score_is_not_an_improvement(large_catalog):
    config = replace(CONFIG, epoch_count=1, max_epoch_episodes=1, gradient_steps=0, seed=1)
    trainer = build_trainer(large_catalog, config)
    trainer.run()
    assert trainer.state.validation_scores[1] < trainer.state.validation_scores[0]
    assert not trainer.has_improved


def test_training_resumes_from_a_checkpoint(large_catalog):
    original, resumed = build_trainer(large_catalog), build_trainer(large_catalog)
    for _ in range(CONFIG.max_validation_episodes + 5):
        original.step()
    resumed.load_checkpoint(*original.export_checkpoint())
    original.step()
    resumed.step()
    arrays, record = resumed.export_checkpoint()
    assert record["searches"] == resumed.state.episode_count == 6
    for key, array in original.export_checkpoint()[0].items():
        assert np.array_equal(array, arrays[key]), key


def test_greedy_policy_beats_round_robin_questions(population):
    users = [population.get_user(index) for index in range(12)]
    methods = {"greedy": make_policy_selector(None), "prr": select_round_robin_prompt}
    summary = compare_methods(population.filtered_set, users, methods).summarize("greedy")
    assert summary["greedy"]["found_120s"]["mean"] > 0.4  # The chance level is 0.006 per page.
    assert summary["prr"]["behind"]["found_120s"]["low"] > 0


def test_target_found_after_the_time_limit_does_not_count():
    results = [EpisodeResult(seconds, 4, [0.5] * 11, []) for seconds in (120, 121)]
    summary = MethodComparison([1, 2], {"any": results}).summarize()["any"]
    assert [summary[m]["mean"] for m in ("found_60s", "found_120s", "found_180s")] == [0, 0.5, 1]
    assert summary["area"]["mean"] == 0.5
