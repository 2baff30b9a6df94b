"""The definition of one type of prompt."""

from collections.abc import Callable
from dataclasses import dataclass

from shopsearch.core.dialogue.context import PromptBuilder
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.ranking.likelihoods import Evidence


@dataclass(frozen=True)
class PromptType:
    name: str  # stored with turns and returned by the API
    action_index: int  # fixed by stored policies; a new type takes the next unused index
    build: PromptBuilder  # returns None if the prompt is unavailable
    simulate_response: Callable[[UserModel, SimulatedTurn], Evidence | None]  # None is a skip
    answer_turn_kind: str
    default_seconds: float
    default_skip_rate: float
    is_repeatable: bool = True
