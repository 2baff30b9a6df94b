"""Extract picks and facet prompt outcomes from stored turns, to fit user behavior."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter

from shopsearch.core.dialogue import OUTCOME_TURN_KINDS, SKIP_TURN_KIND
from shopsearch.core.dialogue.calibration import FinishedSearch
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods import FacetEvidence, PickEvidence
from shopsearch.models import Turn

BEHAVIOR_FIELDS = ("session", "kind", "input", "prompt", "prompt_kind", "elapsed_seconds")


def extract_finished_searches(
    catalog: Catalog, turns: Iterable[Turn], target_kinds: Sequence[str] = OUTCOME_TURN_KINDS
) -> list[FinishedSearch]:
    """Pair each session's last turn of `target_kinds` with the picks that precede it.

    `turns` must be ordered by session, then by number.
    """
    get_row, searches = cache(catalog.get_row), []
    for session_id, session_turns in groupby(turns, attrgetter("session_id")):
        picks: list[PickEvidence] = []
        search = None
        for turn in session_turns:
            if turn.kind == PickEvidence.name:
                picks += _parse_pick(turn, get_row)
            elif turn.kind in target_kinds and (row := get_row(turn.input["product"])) is not None:
                search = FinishedSearch(row, list(picks), session_id.int)
        if search and search.picks and catalog.get_candidates([search.target]).has_image[0]:
            searches.append(search)
    return searches


def _parse_pick(turn: Turn, get_row: Callable[[str], int | None]) -> list[PickEvidence]:
    """Return no evidence for "none of these", or if the picked product is no longer indexed."""
    row = None if turn.input["product"] is None else get_row(turn.input["product"])
    shown_rows = tuple(shown for shown in map(get_row, turn.input["among"]) if shown is not None)
    return [PickEvidence(row, shown_rows)] if row is not None and len(shown_rows) > 1 else []


def count_facet_outcomes(turns: Iterable[Turn]) -> dict[str, list[int]]:
    """Return [answer count, skip count] by the name of the facet that a prompt asked about."""
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for turn in turns:
        if (name := (turn.prompt or {}).get("facet")) is None:
            continue
        counts[name][0] += turn.kind == FacetEvidence.name and turn.input["facet"] == name
        counts[name][1] += turn.kind == SKIP_TURN_KIND
    return {name: outcomes for name, outcomes in counts.items() if any(outcomes)}
