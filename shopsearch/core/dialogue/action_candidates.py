"""The policy's candidate actions: the best prompt of each type, built on first use."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.profile import DEFAULT_PROFILE, UserProfile
from shopsearch.core.dialogue.prompt import HistoryEntry, Prompt
from shopsearch.core.dialogue.prompt_types import PROMPT_KINDS, PROMPT_TYPES
from shopsearch.core.ranking.belief import Belief


class ActionCandidates(PromptContext):
    def get_prompt(self, kind: str) -> Prompt | None:
        prompt = self.get_or_build(PROMPT_TYPES[kind].build) if len(self.sample.weights) else None
        return prompt and replace(prompt, summary=(*self.summary[:2], *self.summary.top_mean))

    def get_available_kinds(self, kinds: Iterable[str] = PROMPT_KINDS) -> list[str]:
        return [kind for kind in kinds if self.get_prompt(kind)]

    def get_gain(self, kind: str) -> float:
        return prompt.gain if (prompt := self.get_prompt(kind)) else 0.0


def build_prompt(
    belief: Belief,
    kind: str,
    history: Sequence[HistoryEntry],
    profile: UserProfile = DEFAULT_PROFILE,
) -> Prompt | None:
    """Return None if there are too few attributes or products for a prompt of `kind`."""
    return ActionCandidates(belief, history, profile).get_prompt(kind)
