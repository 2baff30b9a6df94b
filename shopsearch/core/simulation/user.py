"""A simulated user who responds to prompts about one target product."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shopsearch.core.dialogue import DEFAULT_SECONDS, PROMPT_TYPES, SKIP_TURN_KIND, Prompt
from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.ranking.likelihoods import Evidence


class SimulatedResponse(NamedTuple):
    turn_kind: str
    evidence: Evidence | None
    seconds: float


@dataclass(frozen=True)
class SimulatedUser(UserModel):
    lapse_rate: float = 0.0  # the probability of answering at random
    time_budget_seconds: float = 180.0
    seconds: Mapping[str, float] = field(default_factory=DEFAULT_SECONDS.copy)
    skip_rates: Mapping[str, float] = field(default_factory=dict)
    overlook_rate: float = 0.0  # the probability of not noticing the target on the first page
    reports_seen: bool = False  # whether the client sends the results that the user looked at
    first_turn: SimulatedResponse | None = None  # unprompted, such as a typed query

    def notices_target(self, turn_count: int) -> bool:
        return bool(
            np.random.default_rng([self.seed, turn_count, 1]).random() >= self.overlook_rate
        )

    def respond(self, prompt: Prompt, context: PromptContext) -> SimulatedResponse:
        """Deterministic in its arguments and `seed`."""
        prompt_type = PROMPT_TYPES[prompt.kind]
        rng = np.random.default_rng([self.seed, len(context.history) + 1])
        is_skip = rng.random() < self.skip_rates.get(prompt.kind, 0)
        is_lapse = rng.random() < self.lapse_rate
        turn = SimulatedTurn(prompt, context.belief, context.profile, rng, is_lapse)
        if is_skip or (evidence := prompt_type.simulate_response(self, turn)) is None:
            return SimulatedResponse(SKIP_TURN_KIND, None, self.seconds[SKIP_TURN_KIND])
        return SimulatedResponse(prompt_type.answer_turn_kind, evidence, self.seconds[prompt.kind])
