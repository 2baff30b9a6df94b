"""Chips: the removable labels of the active turns and of the filter's parts."""

from shopsearch.models import Turn
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.filters import (
    FilterPart,
    build_all_filters_part,
    get_conditions,
    get_filter_parts,
)
from shopsearch.sessions.ranking import SearchState
from shopsearch.sessions.turn_types import TURN_TYPES
from shopsearch.sessions.types import Json, UrlBuilder


def serialize_chips(context: SearchContext, build_url: UrlBuilder) -> list[Json]:
    turn_chips = [
        {
            "id": _get_chip_id(turn),
            "kind": turn.kind,
            "label": chip.label,
            "image": chip.image_path and build_url(chip.image_path),
            "turn": turn.number,
        }
        for turn in context.active_turns
        if (chip := TURN_TYPES[turn.kind].get_chip(turn, context))
    ]
    return turn_chips + [
        {"id": part.chip_id, "kind": "filter", "label": part.label, "image": None, "turn": None}
        for part in get_filter_parts(context.filter, context.products)
    ]


def serialize_relaxations(state: SearchState) -> list[Json]:
    """Return the conditions whose removal would give matches, by descending match count."""
    context = state.context

    def serialize_parts(parts: list[FilterPart]) -> list[Json]:
        apply_filter, hidden_ids = context.products.apply_filter, context.hidden_ids
        filtered_sets = (apply_filter(hidden_ids, part.build_remainder()) for part in parts)
        counts = [state.belief.select_matches(each).group_count for each in filtered_sets]
        pairs = sorted(zip(counts, parts, strict=True), key=lambda pair: -pair[0])
        return [{"chip": p.chip_id, "label": p.label, "count": n} for n, p in pairs if n]

    conditions = get_conditions(context.filter, context.products)
    return serialize_parts(conditions) or serialize_parts([build_all_filters_part()])


def find_filter_part(context: SearchContext, chip_id: str) -> FilterPart | None:
    filter, products = context.filter, context.products
    parts = [*get_filter_parts(filter, products), *get_conditions(filter, products)]
    return next((p for p in [*parts, build_all_filters_part()] if p.chip_id == chip_id), None)


def find_chip_turn(context: SearchContext, chip_id: str) -> Turn:
    for turn in context.active_turns:
        if _get_chip_id(turn) == chip_id and TURN_TYPES[turn.kind].get_chip(turn, context):
            return turn
    raise Turn.DoesNotExist


def _get_chip_id(turn: Turn) -> str:
    return f"t{turn.number}"
