"""Train the policy on simulated users, one episode per step, within a time limit.

At each turn every allowed action is simulated for the same user. The network learns each action's
advantage over the greedy one, so the variance between users cancels, and weight decay shrinks it
toward the greedy policy. The target is known to the critic, `estimate_value`, but not the network.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Annotated, Any

import numpy as np
from torch import nn

from shopsearch.core.arrays import Array
from shopsearch.core.dialogue import PROMPT_KINDS, GreedyPolicy, LearnedPolicy, Policy
from shopsearch.core.dialogue.features import build_state_vector
from shopsearch.core.ranking.results import PAGE_SIZE
from shopsearch.core.rl.dqn import DqnAgent, Transition
from shopsearch.core.serialization import add_prefix, from_stored_dict, strip_prefix, to_stored_dict
from shopsearch.core.simulation.episode import Episode, make_policy_selector, rollout
from shopsearch.core.simulation.population import UserPopulation

REWARD_DECAY_SECONDS = 120.0  # A find after t seconds earns exp(-t / REWARD_DECAY_SECONDS).
# The critic's estimate of the remaining time: one more turn, plus this per unit of log page rank.
SECONDS_PER_TURN, SECONDS_PER_LOG_PAGE = 12.0, 14.0
MAX_TURNS = 30
EXPLORATION_RATE = 0.1  # Low, since every allowed action is simulated in each visited state.
ACTION_DROPOUT_RATE = 0.25  # of episodes that omit one prompt kind, as some clients do
_NETWORK_PREFIX, _BEST_PREFIX, _REPLAY_PREFIX = "network", "best", "memory"  # of checkpoint keys


@dataclass(frozen=True)
class PolicyTrainingConfig:
    kinds: Sequence[str] = PROMPT_KINDS
    epoch_count: int = 4
    max_epoch_episodes: int = 600
    max_validation_episodes: int = 600
    gradient_steps: int = 800  # per epoch
    time_limit_seconds: float = 170.0  # of CPU time; a slow processor runs fewer episodes
    seed: int = 0


@dataclass
class PolicyTrainingState:
    """Phases alternate between validation and exploration, starting with the current policy."""

    validation_scores: Annotated[list[float], "scores"] = field(default_factory=list)
    validation_episode_count: Annotated[int, "validation_searches"] = 0
    episode_count: Annotated[int, "searches"] = 0
    is_exploring: Annotated[bool, "exploring"] = False
    phase_episode_count: Annotated[int, "played"] = 0
    phase_seconds: Annotated[float, "seconds"] = 0.0
    phase_return: Annotated[float, "returns"] = 0.0


def is_terminal(episode: Episode) -> bool:
    is_out_of_time = episode.elapsed_seconds > episode.user.time_budget_seconds
    return episode.is_found or is_out_of_time or len(episode.history) >= MAX_TURNS


def compute_reward(episode: Episode) -> float:
    """Return the reward for finding the target now: 0 if the user's time budget is exceeded."""
    is_in_time = episode.elapsed_seconds <= episode.user.time_budget_seconds
    return is_in_time * math.exp(-episode.elapsed_seconds / REWARD_DECAY_SECONDS)


def estimate_value(episode: Episode) -> float:
    """Estimate the expected reward from the target's rank and the user's remaining time."""
    log_page = math.log(max(episode.target_rank / PAGE_SIZE, 1))
    seconds_needed = SECONDS_PER_TURN + SECONDS_PER_LOG_PAGE * log_page
    seconds_left = max(episode.user.time_budget_seconds - episode.elapsed_seconds, 0)
    success_probability = seconds_left**2 / (seconds_left**2 + seconds_needed**2)
    later_value = success_probability * math.exp(-seconds_needed / REWARD_DECAY_SECONDS)
    find_probability = episode.is_target_displayed * (1 - episode.user.overlook_rate)
    return compute_reward(episode) * (find_probability + (1 - find_probability) * later_value)


class PolicyTrainer:
    def __init__(
        self,
        train: UserPopulation,
        validation: UserPopulation,
        current_policy: Policy | None,
        config: PolicyTrainingConfig,
    ) -> None:
        self._train, self._validation, self.config = train, validation, config
        self._current_policy = current_policy or GreedyPolicy(train.seconds)
        state_dim = len(
            self._build_state_vector(
                Episode.start(train.filtered_set, replace(train.get_user(0), first_turn=None)),
                config.kinds,
            )
        )
        self._agent = DqnAgent(lambda: _build_network(state_dim), config.seed, 3e-3, 0.15)
        self.best_policy = LearnedPolicy({}, train.seconds)
        self.state = PolicyTrainingState()

    @property
    def is_finished(self) -> bool:
        return len(self.state.validation_scores) > self.config.epoch_count

    @property
    def has_improved(self) -> bool:
        """Whether the best epoch's mean validation return is at least the current policy's."""
        return max(self.state.validation_scores[1:]) >= self.state.validation_scores[0]

    def run(self) -> LearnedPolicy:
        while not self.is_finished:
            self.step()
        return self.best_policy

    def step(self) -> None:
        """Simulate one episode. A checkpoint can be exported between any two steps."""
        state, start_time = self.state, time.thread_time()
        epoch = len(state.validation_scores)
        latest_policy = LearnedPolicy(self._agent.export_weights(), self._train.seconds)
        if state.is_exploring:
            policy: Policy = latest_policy if epoch > 1 else self._current_policy
            transitions = self._collect_transitions(policy, state.episode_count)
            self._agent.add_transitions(transitions)
            state.episode_count += 1
        else:
            policy = latest_policy if epoch else self._current_policy
            state.phase_return += self._compute_return(policy, state.phase_episode_count)
        state.phase_episode_count += 1
        state.phase_seconds += time.thread_time() - start_time
        if not self._is_phase_complete():
            return
        if state.is_exploring:
            self._agent.optimize(self.config.gradient_steps)
        else:
            score = state.phase_return / state.phase_episode_count
            if epoch and score >= max(state.validation_scores[1:], default=-math.inf):
                self.best_policy = latest_policy
            state.validation_scores.append(score)
            state.validation_episode_count = state.phase_episode_count
        state.is_exploring = not state.is_exploring
        state.phase_episode_count, state.phase_seconds, state.phase_return = 0, 0.0, 0.0

    def _is_phase_complete(self) -> bool:
        config, count, seconds = (
            self.config,
            self.state.phase_episode_count,
            self.state.phase_seconds,
        )
        epoch_seconds = config.time_limit_seconds / config.epoch_count
        if self.state.is_exploring:
            return count >= config.max_epoch_episodes or seconds > 0.55 * epoch_seconds
        if self.state.validation_scores:  # Every policy is validated on the same users.
            return count >= self.state.validation_episode_count
        return count >= config.max_validation_episodes or seconds > 0.36 * epoch_seconds

    def export_checkpoint(self) -> tuple[dict[str, Array], dict[str, Any]]:
        arrays = add_prefix(_NETWORK_PREFIX, self._agent.export_weights())
        arrays |= add_prefix(_BEST_PREFIX, self.best_policy.weights)
        arrays |= add_prefix(_REPLAY_PREFIX, self._agent.export_replay_buffer())
        return arrays, deepcopy(to_stored_dict(self.state))

    def load_checkpoint(self, arrays: Mapping[str, Array], record: Mapping[str, Any]) -> None:
        self._agent.load_weights(strip_prefix(_NETWORK_PREFIX, arrays))
        self._agent.load_replay_buffer(strip_prefix(_REPLAY_PREFIX, arrays))
        self.best_policy = LearnedPolicy(strip_prefix(_BEST_PREFIX, arrays), self._train.seconds)
        self.state = from_stored_dict(PolicyTrainingState, deepcopy(record))

    def _collect_transitions(self, policy: Policy, user_index: int) -> Iterator[Transition]:
        rng, kinds = np.random.default_rng([self.config.seed, user_index]), list(self.config.kinds)
        if len(kinds) > 2 and rng.random() < ACTION_DROPOUT_RATE:
            kinds.pop(rng.integers(len(kinds)))
        episode, greedy_policy = (
            self._train.start_episode(user_index),
            GreedyPolicy(self._train.seconds),
        )
        while not is_terminal(episode) and (allowed := episode.get_allowed_actions(kinds)):
            candidates, state = episode.candidates, self._build_state_vector(episode, kinds)
            prompts = filter(None, map(candidates.get_prompt, allowed))
            successors = {prompt.kind: episode.step(prompt) for prompt in prompts}
            available = candidates.get_available_kinds(kinds)
            baseline = estimate_value(
                successors[greedy_policy.select_action(candidates, allowed, available)]
            )
            for kind, successor in successors.items():
                advantage, no_actions = (
                    estimate_value(successor) - baseline,
                    np.zeros(len(PROMPT_KINDS)),
                )
                yield Transition(state, PROMPT_KINDS.index(kind), advantage, 0, state, no_actions)
            kind = policy.select_action(candidates, allowed, available)
            episode = successors[rng.choice(allowed) if rng.random() < EXPLORATION_RATE else kind]

    def _build_state_vector(self, episode: Episode, kinds: Sequence[str]) -> Array:
        kinds = episode.candidates.get_available_kinds(kinds)
        return build_state_vector(episode.candidates, kinds, self._train.seconds)

    def _compute_return(self, policy: Policy, user_index: int) -> float:
        start = self._validation.start_episode(user_index)
        episodes = chain([start], rollout(start, make_policy_selector(policy, self.config.kinds)))
        last = next(filter(is_terminal, episodes), None)
        return compute_reward(last) if last and last.is_found else 0.0


def _build_network(state_dim: int) -> nn.Module:
    """The layers' indices are the stored weight keys that `LearnedPolicy` reads."""
    hidden_layers = nn.Linear(state_dim, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU()
    return nn.Sequential(*hidden_layers, nn.Linear(32, len(PROMPT_KINDS)))
