"""Rank a stored session again after each of its turns, with the current index."""

from collections.abc import Sequence
from dataclasses import dataclass

from shopsearch.core.dialogue import OUTCOME_TURN_KINDS, SKIP_TURN_KIND
from shopsearch.diagnostics.score_breakdown import ResultPosition, find_position
from shopsearch.models import Session, Turn
from shopsearch.sessions.ranking import rank_products
from shopsearch.sessions.service import build_state, load_search_for_replay
from shopsearch.sessions.turn_types import TURN_TYPES
from shopsearch.sessions.types import PageParams

RESULTS_PER_STEP = 8


@dataclass(frozen=True)
class ReplayStep:
    turn: Turn
    label: str
    result_ids: list[str] | None = None  # None if the turn does not affect the ranking.
    result_count: int = 0
    target_position: ResultPosition | None = None  # Of the product in the first "found" turn.

    @property
    def prompt_product_ids(self) -> list[str]:
        if self.turn.kind in OUTCOME_TURN_KINDS:
            return []
        return self.turn.input.get("among") or (self.turn.prompt or {}).get("products", [])

    @property
    def selected_id(self) -> str:
        return self.turn.input.get("product") or ""

    def get_product_ids(self) -> list[str]:
        ids = [*self.prompt_product_ids, self.selected_id, *(self.result_ids or ())]
        return list(filter(None, ids))


def replay_session(session: Session, turn_indices: Sequence[int]) -> list[ReplayStep]:
    search = load_search_for_replay(session)
    target_id = next((turn.input["product"] for turn in search.turns if turn.kind == "found"), None)
    steps = []
    for turn_index in turn_indices:
        turn, state = search.turns[turn_index], build_state(search, turn_index + 1)
        result_ids, position = None, None
        if turn.kind not in (*OUTCOME_TURN_KINDS, SKIP_TURN_KIND):
            result = rank_products(state, PageParams(limit=RESULTS_PER_STEP))
            state, result_ids = result.state, result.product_ids
            position = find_position(state, target_id) if target_id else None
        label = TURN_TYPES[turn.kind].get_label(turn, state.context)
        steps.append(
            ReplayStep(turn, label, result_ids, state.belief.match_set.group_count, position)
        )
    return steps
