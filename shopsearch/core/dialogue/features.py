"""The Q-network's state vector. Its order and scaling are fixed by `POLICY_FORMAT`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.dialogue.action_candidates import ActionCandidates
from shopsearch.core.dialogue.action_mask import MAX_CONSECUTIVE, get_feedback_type
from shopsearch.core.dialogue.context import PosteriorSummary
from shopsearch.core.dialogue.prompt_types import PROMPT_KINDS

HISTORY_LENGTH = 3
TYPICAL_BUDGET_SECONDS = 120.0


def build_state_vector(
    candidates: ActionCandidates,
    kinds: Sequence[str],
    seconds: Mapping[str, float],
    actions: Sequence[str] = PROMPT_KINDS,
) -> Array:
    """`kinds` are the prompt kinds available in this search; `seconds` maps each to its cost."""
    history, current = candidates.history, candidates.summary
    summaries = [PosteriorSummary.from_values(e.summary) or current for e in history] + [current]
    feedback_types = [get_feedback_type(entry) for entry in history]
    max_entropy = math.log(max(candidates.belief.catalog.row_count, 2))
    elapsed = sum(seconds.get(kind, seconds["question"]) for kind in feedback_types)
    state = [current.entropy / max_entropy, current.std, candidates.first_page_probability]
    state += [min(len(history), 20) / 10, min(elapsed, 300) / TYPICAL_BUDGET_SECONDS]
    state += _encode_time_budget(TYPICAL_BUDGET_SECONDS - elapsed, seconds, actions)
    recent_kinds = [entry.prompt_kind for entry in history[-MAX_CONSECUTIVE:]]
    entropy_drops = -np.diff([summary.entropy for summary in summaries])
    for kind in actions:
        gains = [entropy_drops[i] for i, used in enumerate(feedback_types) if used == kind]
        skip_count = sum(entry.is_skip and entry.prompt_kind == kind for entry in history)
        state += [kind in kinds, candidates.get_gain(kind) / 2 if kind in kinds else 0]
        state += [recent_kinds.count(kind) / MAX_CONSECUTIVE, min(len(gains), 6) / 3]
        state += [min(skip_count, 2), float(np.clip(np.mean(gains or 0) / 2, -1, 2))]
    for lag in range(1, HISTORY_LENGTH + 1):
        used = feedback_types[-lag] if lag <= len(history) else None
        shift = math.dist(summaries[-lag].top_mean, summaries[-lag - 1].top_mean) if used else 0
        state += [*(used == kind for kind in actions), shift]
    return np.array(state, np.float32)


def _encode_time_budget(
    remaining: float, seconds: Mapping[str, float], actions: Sequence[str]
) -> list[float]:
    """Encode the number of picks that fit in `remaining` seconds, now and after each action."""
    pick_counts = {kind: (remaining - seconds[kind]) // seconds["pick"] for kind in actions}
    return [
        *(remaining // seconds["pick"] >= count for count in range(1, 5)),
        *(pick_counts["sketch"] >= count for count in range(1, 4)),
        *(count >= 0 for count in pick_counts.values()),
        *(min(max(count, 0), 10) / 4 for count in pick_counts.values()),
    ]
