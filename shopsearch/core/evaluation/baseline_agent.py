"""The agent of Murrugarra-Llerena and Kovashka, "Image Retrieval with Mixed Initiative and
Multimodal Feedback". Its state includes the target's neighbors, so it is for evaluation only."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import nn

from shopsearch.core.arrays import Array, top_k_indices
from shopsearch.core.dialogue import Prompt
from shopsearch.core.evaluation.baselines import select_round_robin_prompt
from shopsearch.core.index.similarity import compute_distances
from shopsearch.core.ranking.results import get_ranked_rows
from shopsearch.core.rl.dqn import DqnAgent, Transition, compute_epsilon
from shopsearch.core.simulation.episode import Episode, rollout
from shopsearch.core.simulation.population import UserPopulation

BASELINE_ACTIONS = ("sketch", "compare", "question")
HISTORY_LENGTH, IMAGE_COUNT, TURN_COUNT, DISCOUNT, EPOCH_COUNT = 3, 5, 10, 0.9, 5
_FEATURE_DIM, _ACTION_COUNT = 64, len(BASELINE_ACTIONS)


class _BaselineQNetwork(nn.Module):
    """One convolution for the top results and one for the target's proxies, then a 3-layer MLP."""

    def __init__(self) -> None:
        super().__init__()
        self.result_conv, self.proxy_conv = (
            nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
            for _ in range(2)
        )
        pooled_rows = (HISTORY_LENGTH * IMAGE_COUNT - 2) // 2 + IMAGE_COUNT - 1
        input_dim = 8 * (_FEATURE_DIM // 2 - 1) * pooled_rows + HISTORY_LENGTH * _ACTION_COUNT
        hidden_layers = nn.Linear(input_dim, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU()
        self.head = nn.Sequential(*hidden_layers, nn.Linear(32, _ACTION_COUNT))

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        features, actions = state.tensor_split([-HISTORY_LENGTH * _ACTION_COUNT], dim=1)
        features = features.unflatten(1, (1, -1, _FEATURE_DIM))
        results, proxies = features.tensor_split([HISTORY_LENGTH * IMAGE_COUNT], dim=2)
        inputs = [self.result_conv(results), self.proxy_conv(proxies), actions]
        return self.head(torch.cat(inputs, dim=1))


class BaselineAgent:
    def __init__(self, seed: int = 0) -> None:
        self._agent, self._rng = DqnAgent(_BaselineQNetwork, seed), np.random.default_rng(seed)

    def __call__(self, episode: Episode) -> Prompt | None:
        action = self._agent.compute_q_values(_build_state(episode)).argmax()
        return _build_prompt(episode, int(action))

    def train(self, train: UserPopulation, validation: UserPopulation, episode_count: int) -> None:
        """Keep the weights of the epoch that finds the most validation targets."""
        best_weights, best_count = self._agent.export_weights(), -1
        for epoch in range(EPOCH_COUNT):
            epsilon = compute_epsilon(epoch / EPOCH_COUNT)
            for index in range(epoch * episode_count, (epoch + 1) * episode_count):
                episode = train.start_episode(index)
                self._agent.add_transitions(self._collect_transitions(episode, epsilon))
            self._agent.optimize(2 * episode_count)
            rollouts = (rollout(validation.start_episode(i), self) for i in range(episode_count))
            count = sum(any(e.is_found for e in islice(states, TURN_COUNT)) for states in rollouts)
            if count > best_count:
                best_weights, best_count = self._agent.export_weights(), count
        self._agent.load_weights(best_weights)

    def _collect_transitions(self, episode: Episode, epsilon: float) -> Iterator[Transition]:
        positive, negative = _get_proxy_features(episode).reshape(2, IMAGE_COUNT, -1).mean(axis=1)
        state, norm = _build_state(episode), np.linalg.norm
        for turn in range(TURN_COUNT):
            action = int(self._agent.compute_q_values(state).argmax())
            if self._rng.random() < epsilon:
                action = int(self._rng.integers(_ACTION_COUNT))
            if (prompt := _build_prompt(episode, action)) is None:
                break
            successor = episode.step(prompt)
            before, after = (_get_result_features(e).mean(axis=0) for e in (episode, successor))
            reward = np.sign(norm(before - positive) - norm(after - positive))
            reward += np.sign(norm(after - negative) - norm(before - negative))
            reward -= action == 0 and any(e.prompt_kind == "sketch" for e in episode.history)
            discount, next_state = DISCOUNT * (turn < TURN_COUNT - 1), _build_state(successor)
            yield Transition(state, action, reward, discount, next_state, np.ones(_ACTION_COUNT))
            episode, state = successor, next_state


def _build_prompt(episode: Episode, action: int) -> Prompt | None:
    kind = BASELINE_ACTIONS[action]
    prompt = select_round_robin_prompt(episode) if kind == "question" else Prompt(kind)
    # `summary` passes this turn's top results to the states of later turns.
    return prompt and replace(prompt, summary=tuple(_get_result_features(episode).ravel()))


def _get_features(episode: Episode, rows: Array) -> Array:
    features = episode.belief.catalog.get_candidates(rows).similarity_features
    return np.resize(features[:, :_FEATURE_DIM], (IMAGE_COUNT, _FEATURE_DIM))


def _get_result_features(episode: Episode) -> Array:
    return _get_features(episode, get_ranked_rows(episode.belief, IMAGE_COUNT))


def _get_proxy_features(episode: Episode) -> Array:
    """Return the features of the target's nearest neighbors, then of its farthest."""
    catalog, target = episode.belief.catalog, episode.user.target

    def compute_features() -> Array:
        pool = catalog.all_candidates if catalog.row_count <= 20_000 else catalog.reference_sample
        distances = compute_distances(catalog.get_candidates([target]), pool)[0]
        nearest = top_k_indices(np.where(pool.rows == target, -np.inf, -distances), IMAGE_COUNT)
        farthest = top_k_indices(distances, IMAGE_COUNT)
        return np.vstack([_get_features(episode, pool.rows[i]) for i in (nearest, farthest)])

    return catalog.cache.get_or_compute(("proxies", target), compute_features)


def _build_state(episode: Episode) -> Array:
    results = np.zeros((HISTORY_LENGTH, IMAGE_COUNT * _FEATURE_DIM), np.float32)
    actions = np.zeros((HISTORY_LENGTH, _ACTION_COUNT), np.float32)
    results[0] = _get_result_features(episode).ravel()
    for lag, entry in enumerate(episode.history[: -HISTORY_LENGTH - 1 : -1]):
        actions[lag] = [entry.prompt_kind == kind for kind in BASELINE_ACTIONS]
        if len(entry.summary):  # An unprompted first turn has none.
            results[lag + 1 : lag + 2] = entry.summary
    return np.concatenate([results.ravel(), _get_proxy_features(episode).ravel(), actions.ravel()])
