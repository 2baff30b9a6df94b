"""CSV exports of a report. Column names are a documented format and are not translated."""

from collections.abc import Callable, Iterator, Sequence

from django.utils import timezone

from shopsearch.analytics.aggregates import annotate_outcome
from shopsearch.analytics.date_range import DateRange
from shopsearch.analytics.report import build_report

CsvRows = Iterator[Sequence[object]]
_QUERY_HEADER = ("query", "searches", "found")


def export_days(date_range: DateRange) -> CsvRows:
    yield "day", "searches", "found"
    yield from build_report(date_range).days


def export_prompts(date_range: DateRange) -> CsvRows:
    yield "prompt", "offered", "answered", "skipped", "another_way", "skip_rate", "median_seconds"
    for kind, stats in build_report(date_range).turn_stats.prompt_stats.items():
        counts = (stats.shown_count, stats.answer_count, stats.skip_count, stats.bypass_count)
        yield kind, *counts, _round(stats.skip_rate, 4), _round(stats.median_answer_seconds, 1)


def export_queries(date_range: DateRange) -> CsvRows:
    yield _QUERY_HEADER
    yield from build_report(date_range).queries


def export_unmatched_queries(date_range: DateRange) -> CsvRows:
    yield _QUERY_HEADER
    yield from build_report(date_range).unmatched_queries


def export_searches(date_range: DateRange) -> CsvRows:
    """Sessions are identified by a prefix of `public_id`, which grants no access."""
    yield "search", "started", "scope", "first_words", "turns", "found", "seconds_to_find"
    sessions = annotate_outcome(date_range.get_searches()).order_by("created")
    zone = timezone.get_current_timezone()
    for public_id, created, scope, query, turn_count, seconds_to_find in sessions.values_list(
        "public_id", "created", "scope", "first_query", "turn_count", "seconds_to_find"
    ):
        started_at = created.astimezone(zone).isoformat(timespec="seconds")
        outcome = int(seconds_to_find is not None), _round(seconds_to_find, 1)
        yield public_id.hex[:8], started_at, scope, query, turn_count, *outcome


def _round(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


# Keyed by the name in the export URL.
EXPORTS: dict[str, Callable[[DateRange], CsvRows]] = {
    "days": export_days,
    "prompts": export_prompts,
    "queries": export_queries,
    "unmatched": export_unmatched_queries,
    "searches": export_searches,
}
