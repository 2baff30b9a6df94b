"""Combine daily aggregates into a report."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import chain
from typing import Any, NamedTuple

from shopsearch.analytics.aggregates import aggregate_day
from shopsearch.analytics.date_range import DateRange
from shopsearch.analytics.prompt_stats import TurnStats, compute_weighted_median, summarize_turns


class DayStats(NamedTuple):
    day: date
    search_count: int
    found_count: int


class QueryStats(NamedTuple):
    query: str
    search_count: int
    found_count: int


@dataclass(frozen=True)
class AnalyticsReport:
    days: list[DayStats]
    # Session counts by the seconds, and by the turns, before the first "found" turn.
    seconds_to_find: Counter[float]
    turns_to_find: Counter[float]
    turn_stats: TurnStats
    queries: list[QueryStats]  # By descending `search_count`.
    unmatched_queries: list[QueryStats]

    @property
    def search_count(self) -> int:
        return sum(day.search_count for day in self.days)

    @property
    def found_count(self) -> int:
        return sum(day.found_count for day in self.days)

    @property
    def median_seconds(self) -> float | None:
        return compute_weighted_median(self.seconds_to_find)

    @property
    def median_turns(self) -> float | None:
        return compute_weighted_median(self.turns_to_find)


def build_report(date_range: DateRange) -> AnalyticsReport:
    """Each session is counted on the day of its creation, so the daily counts are additive."""
    daily_counts = {day.first_day: aggregate_day(day) for day in date_range.split_days()}

    def iter_rows(key: str) -> Iterable[Any]:
        return chain.from_iterable(counts[key] for counts in daily_counts.values())

    seconds_to_find: Counter[float] = Counter()
    turns_to_find: Counter[float] = Counter()
    for elapsed_seconds, turn_count, session_count in iter_rows("finds"):
        seconds_to_find[elapsed_seconds] += session_count
        turns_to_find[turn_count] += session_count
    return AnalyticsReport(
        days=[
            DayStats(day, counts["searches"], sum(count for *_, count in counts["finds"]))
            for day, counts in daily_counts.items()
        ],
        seconds_to_find=seconds_to_find,
        turns_to_find=turns_to_find,
        turn_stats=summarize_turns(iter_rows("turns")),
        queries=_merge_query_rows(iter_rows("queries")),
        unmatched_queries=_merge_query_rows(iter_rows("unmatched")),
    )


def _merge_query_rows(rows: Iterable[Any]) -> list[QueryStats]:
    search_counts: Counter[str] = Counter()
    found_counts: Counter[str] = Counter()
    for query, search_count, found_count in rows:
        search_counts[query] += search_count
        found_counts[query] += found_count
    queries = sorted(search_counts, key=lambda query: (-search_counts[query], query))
    return [QueryStats(query, search_counts[query], found_counts[query]) for query in queries]
