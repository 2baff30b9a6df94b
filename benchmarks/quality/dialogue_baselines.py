"""The alternatives to shopsearch's dialogue: Qdrant's pick feedback, and filters with paging."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import qdrant
from shopsearch.core.dialogue import DEFAULT_SECONDS, build_prompt
from shopsearch.core.dialogue.prompt_types.pick import OPTION_COUNT
from shopsearch.core.evaluation.metrics import TIME_HORIZON_SECONDS, TURN_HORIZON, EpisodeResult
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.results import PAGE_SIZE
from shopsearch.core.simulation.user import SimulatedUser

PAGE_SECONDS = 6.0  # assumed: half of a pick, although a page has twice as many products
_NO_CURVE = [math.nan] * (TURN_HORIZON + 1)
_NOT_FOUND = EpisodeResult(math.inf, math.inf, _NO_CURVE, [])


class QdrantBaseline:
    """The user picks from the top 12 of Qdrant's exact search on the raw embeddings.

    It starts from shopsearch's initial pick prompt, and has no action mask.
    """

    def __init__(self, filtered_set: FilteredSet, directory: Path) -> None:
        candidates = filtered_set.catalog.all_candidates
        self._embeddings, self._group_ids = candidates.embeddings, candidates.group_ids
        self._shard = qdrant.create_shard(directory, [self._embeddings], self._embeddings.shape[1])
        initial_prompt = build_prompt(Belief(filtered_set), "pick", [])
        assert initial_prompt is not None
        self._initial_rows = initial_prompt.rows

    def run_episode(
        self, user: SimulatedUser, query_name: str, timeout_seconds: float
    ) -> EpisodeResult:
        """Every product that the user has seen is excluded from later pages."""
        shown_rows, picks, turn_seconds = self._initial_rows, [], DEFAULT_SECONDS["pick"]
        seen_rows: set[int] = set()
        for turn in range(1, int(timeout_seconds / turn_seconds) + 1):
            rng = np.random.default_rng([user.seed, turn])
            picked_row = shown_rows[user.choose_nearest(shown_rows, rng, False)]
            rejected_rows = [row for row in shown_rows if row != picked_row]
            picks.append((self._embeddings[picked_row], self._embeddings[rejected_rows]))
            query, limit = qdrant.QUERY_BUILDERS[query_name](picks), 4 * PAGE_SIZE + len(seen_rows)
            rows_by_group: dict[int, int] = {}
            for row in qdrant.search_shard(self._shard, query, limit, exact=True):
                if row not in seen_rows and len(rows_by_group) < PAGE_SIZE:
                    rows_by_group.setdefault(self._group_ids[row], row)
            if self._group_ids[user.target] in rows_by_group and user.notices_target(turn):
                return EpisodeResult(turn * turn_seconds, turn, _NO_CURVE, ["pick"] * turn)
            seen_rows.update(rows_by_group.values())
            shown_rows = tuple(rows_by_group.values())[:OPTION_COUNT]
        return _NOT_FOUND

    def select_best_queries(self, users: Sequence[SimulatedUser]) -> list[str]:
        """Return all queries tied for the highest success rate, so that no tie-break is needed."""
        rates = {}
        for name in qdrant.QUERY_BUILDERS:
            rates[name] = np.mean(
                [self.run_episode(user, name, 120).found_seconds <= 120 for user in users]
            )
            print(f"Qdrant on the tune split, {name}: {rates[name]:.1%}", flush=True)
        return [name for name in rates if rates[name] == max(rates.values())]


class FilterBaseline:
    """The user filters by category and color, then pages, and starts again at the last page.

    The shop's color facet agrees exactly with the user's colors. A wrong answer is a random one
    of the twelve most frequent values.
    """

    def __init__(
        self, filtered_set: FilteredSet, facet_values: Mapping[int, Mapping[str, Sequence[str]]]
    ) -> None:
        self._group_ids = filtered_set.catalog.all_candidates.group_ids
        self._answers = {row: (v["category"][-1], v["color"][0]) for row, v in facet_values.items()}
        self._options = [
            [value for value, _ in Counter(column).most_common(OPTION_COUNT)]
            for column in zip(*self._answers.values(), strict=True)
        ]
        self._groups_by_answers = defaultdict(set)
        for row, answers in self._answers.items():
            self._groups_by_answers[answers].add(self._group_ids[row])

    def run_episode(self, user: SimulatedUser, lapse_rate: float) -> EpisodeResult:
        rng, elapsed_seconds, turn = np.random.default_rng(user.seed), 0.0, 0
        while elapsed_seconds < TIME_HORIZON_SECONDS:
            category, color = (
                str(rng.choice(options)) if rng.random() < lapse_rate else answer
                for answer, options in zip(self._answers[user.target], self._options, strict=True)
            )
            groups = rng.permutation(sorted(self._groups_by_answers[category, color]))
            elapsed_seconds += 2 * DEFAULT_SECONDS["facet"]
            for start in range(0, len(groups), PAGE_SIZE):
                elapsed_seconds, turn = elapsed_seconds + PAGE_SECONDS * bool(start), turn + 1
                is_displayed = self._group_ids[user.target] in groups[start : start + PAGE_SIZE]
                if is_displayed and user.notices_target(turn):
                    return EpisodeResult(elapsed_seconds, turn, _NO_CURVE, [])
        return _NOT_FOUND
