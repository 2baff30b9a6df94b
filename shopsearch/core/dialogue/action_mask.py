"""The action mask, which makes every policy alternate between prompt types."""

from collections.abc import Iterable, Sequence

from shopsearch.core.dialogue.prompt import OUTCOME_TURN_KINDS, HistoryEntry
from shopsearch.core.dialogue.prompt_types import PROMPT_TYPES

MAX_CONSECUTIVE = 3
SKIP_COOLDOWN_TURNS = 3
FORCE_UNSEEN_AFTER_TURNS = 10


def drop_outcome_turns(history: Sequence[HistoryEntry]) -> list[HistoryEntry]:
    return [entry for entry in history if entry.turn_kind not in OUTCOME_TURN_KINDS]


def get_feedback_type(entry: HistoryEntry) -> str:
    """Return the prompt kind if the turn answered its prompt, otherwise the turn kind."""
    prompt_type = PROMPT_TYPES.get(entry.prompt_kind or "")
    if prompt_type and prompt_type.answer_turn_kind == entry.turn_kind:
        return prompt_type.name
    return entry.turn_kind


def get_allowed_actions(history: Sequence[HistoryEntry], kinds: Iterable[str]) -> list[str]:
    """Filter `kinds`. If none would remain, relax the cooldown, then `MAX_CONSECUTIVE`."""
    history = drop_outcome_turns(history)
    seen = {
        k for e in history for k in (e.prompt_kind, e.replaced_prompt_kind, get_feedback_type(e))
    }
    kinds = [kind for kind in kinds if PROMPT_TYPES[kind].is_repeatable or kind not in seen]
    unseen = [kind for kind in kinds if kind not in seen]
    if unseen and len(history) >= FORCE_UNSEEN_AFTER_TURNS:
        return unseen
    recent = [e.replaced_prompt_kind or e.prompt_kind for e in history[-MAX_CONSECUTIVE:]]
    kinds = [kind for kind in kinds if recent.count(kind) < MAX_CONSECUTIVE] or kinds
    for turn_count in range(SKIP_COOLDOWN_TURNS, 0, -1):
        skipped = {entry.prompt_kind for entry in history[-turn_count:] if entry.is_skip}
        if allowed := [kind for kind in kinds if kind not in skipped]:
            return allowed
    return kinds
