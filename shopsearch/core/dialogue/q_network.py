"""A trained Q-network, evaluated with NumPy so that web processes do not import PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.dialogue.action_candidates import ActionCandidates
from shopsearch.core.dialogue.features import build_state_vector
from shopsearch.core.dialogue.policy import GreedyPolicy
from shopsearch.core.dialogue.prompt_types import DEFAULT_SECONDS, PROMPT_KINDS

POLICY_FORMAT = 1
# The Q-value advantage needed to depart from the greedy policy. A smaller one is mostly noise.
MIN_ADVANTAGE = 0.03


@dataclass(frozen=True)
class LearnedPolicy:
    weights: Mapping[str, Array]  # the state dict of alternating linear and ReLU layers
    seconds: Mapping[str, float]

    def select_action(
        self, candidates: ActionCandidates, allowed: list[str], kinds: list[str]
    ) -> str:
        seconds = {**DEFAULT_SECONDS, **self.seconds, **candidates.profile.seconds}
        greedy_kind = GreedyPolicy(seconds).select_action(candidates, allowed, kinds)
        # A stored network has no inputs or outputs for prompt types added after its training.
        actions = PROMPT_KINDS[: len(self.weights[f"{len(self.weights) - 2}.bias"])]
        if greedy_kind not in actions:
            return greedy_kind
        state = build_state_vector(candidates, kinds, seconds, actions)
        q_values = dict(zip(actions, self.compute_q_values(state), strict=True))
        q_values[greedy_kind] += MIN_ADVANTAGE
        return max(allowed, key=lambda kind: q_values.get(kind, -np.inf))

    def compute_q_values(self, state: Array) -> Array:
        for layer in range(0, len(self.weights), 2):
            state = np.maximum(state, 0) if layer else state
            state = self.weights[f"{layer}.weight"] @ state + self.weights[f"{layer}.bias"]
        return state
