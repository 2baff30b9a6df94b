"""Select the next prompt: each prompt type builds its best prompt, and a policy selects one."""

from shopsearch.core.dialogue.action_candidates import ActionCandidates, build_prompt
from shopsearch.core.dialogue.policy import GreedyPolicy, Policy, select_next_prompt
from shopsearch.core.dialogue.profile import DEFAULT_PROFILE, UserProfile
from shopsearch.core.dialogue.prompt import OUTCOME_TURN_KINDS, SKIP_TURN_KIND, HistoryEntry, Prompt
from shopsearch.core.dialogue.prompt_types import (
    DEFAULT_SECONDS,
    DEFAULT_SKIP_RATES,
    PROMPT_KINDS,
    PROMPT_TYPES,
)
from shopsearch.core.dialogue.q_network import POLICY_FORMAT, LearnedPolicy

__all__ = [
    "DEFAULT_PROFILE",
    "DEFAULT_SECONDS",
    "DEFAULT_SKIP_RATES",
    "OUTCOME_TURN_KINDS",
    "POLICY_FORMAT",
    "PROMPT_KINDS",
    "PROMPT_TYPES",
    "SKIP_TURN_KIND",
    "ActionCandidates",
    "GreedyPolicy",
    "HistoryEntry",
    "LearnedPolicy",
    "Policy",
    "Prompt",
    "UserProfile",
    "build_prompt",
    "select_next_prompt",
]
