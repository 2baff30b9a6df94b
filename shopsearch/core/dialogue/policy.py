"""Select the prompt that a policy values most among those that the action mask allows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from shopsearch.core.dialogue.action_candidates import ActionCandidates
from shopsearch.core.dialogue.action_mask import drop_outcome_turns, get_allowed_actions
from shopsearch.core.dialogue.profile import DEFAULT_PROFILE, UserProfile
from shopsearch.core.dialogue.prompt import HistoryEntry, Prompt
from shopsearch.core.dialogue.prompt_types import DEFAULT_SECONDS, PROMPT_KINDS
from shopsearch.core.ranking.belief import Belief


class Policy(Protocol):
    def select_action(
        self, candidates: ActionCandidates, allowed: list[str], kinds: list[str]
    ) -> str:
        """Return one of `allowed`, which is the available `kinds` after masking."""


@dataclass(frozen=True)
class GreedyPolicy:
    """The untrained policy: maximize the expected information gain per second."""

    seconds: Mapping[str, float] = field(default_factory=DEFAULT_SECONDS.copy)

    def select_action(
        self, candidates: ActionCandidates, allowed: list[str], kinds: list[str]
    ) -> str:
        seconds = {**self.seconds, **candidates.profile.seconds}
        return max(allowed, key=lambda kind: candidates.get_gain(kind) / seconds[kind])


def select_next_prompt(
    belief: Belief,
    history: Sequence[HistoryEntry],
    kinds: Iterable[str] = PROMPT_KINDS,
    policy: Policy | None = None,
    profile: UserProfile = DEFAULT_PROFILE,
) -> Prompt | None:
    """Return None if the search is settled, or none of `kinds` is available. Deterministic."""
    candidates = ActionCandidates(belief, drop_outcome_turns(history), profile)
    return select_prompt(candidates, kinds, policy)


def select_prompt(
    candidates: ActionCandidates, kinds: Iterable[str], policy: Policy | None
) -> Prompt | None:
    if candidates.is_settled:
        return None
    kinds = candidates.get_available_kinds(kinds)
    if not (allowed := get_allowed_actions(candidates.history, kinds)):
        return None
    kind = (policy or GreedyPolicy()).select_action(candidates, allowed, kinds)
    return candidates.get_prompt(kind)
