"""Aggregate one day's sessions, and annotate each session with its outcome."""

from typing import Any

from django.db.models import (
    Count,
    Exists,
    F,
    FloatField,
    Func,
    IntegerField,
    Max,
    OuterRef,
    QuerySet,
    Subquery,
)
from django.db.models.functions import Round

from shopsearch.analytics.date_range import DateRange, get_original_turns, has_turn
from shopsearch.analytics.prompt_stats import group_turns
from shopsearch.core.dialogue import OUTCOME_TURN_KINDS
from shopsearch.models import DailyAggregate

# A day with fewer sessions is aggregated in a few milliseconds.
MIN_SESSIONS_TO_CACHE = 200


def aggregate_day(day: DateRange) -> dict[str, Any]:
    """Return the `DailyAggregate.counts` of `day`, cached until one of its sessions changes."""
    version = day.get_sessions().aggregate(
        session_count=Count("*"), last_activity_at=Max("updated")
    )
    if not version["session_count"]:
        return {"searches": 0, "finds": [], "turns": [], "queries": [], "unmatched": []}
    lookup = {"index": day.index_name, "scope": day.scope, "start": day.start}
    is_cacheable = version["session_count"] >= MIN_SESSIONS_TO_CACHE
    if is_cacheable and (cached := DailyAggregate.objects.filter(**lookup, **version).first()):
        return dict(cached.counts)
    counts = {
        "searches": day.get_searches().count(),
        "finds": _count_conversions(day),
        "turns": group_turns(day.get_turns()),
        "queries": _count_queries(day),
        "unmatched": _count_queries(day, has_no_match=True),
    }
    if is_cacheable:
        DailyAggregate.objects.filter(**lookup).delete()
        DailyAggregate.objects.create(**lookup, **version, counts=counts)
    return counts


def annotate_outcome(sessions: QuerySet[Any]) -> QuerySet[Any]:
    """Annotate `first_query`, `turn_count` and `seconds_to_find` (None without a "found" turn)."""
    turns = get_original_turns().filter(session=OuterRef("pk"))
    return sessions.annotate(
        first_query=Subquery(turns.filter(kind="text").order_by("number").values("query")[:1]),
        turn_count=_count_feedback_turns(turns),
        seconds_to_find=_DurationSeconds(
            Subquery(turns.filter(kind="found").order_by("number").values("created")[:1])
            - F("created")
        ),
    )


def _count_conversions(date_range: DateRange) -> list[Any]:
    """Return (seconds, turn count, session count) rows, up to each session's first "found" turn."""
    previous_turns = get_original_turns().filter(
        session=OuterRef("session"), number__lt=OuterRef("number")
    )
    return list(
        date_range.get_turns()
        .filter(~Exists(previous_turns.filter(kind="found")), kind="found")
        .values(
            seconds_to_find=Round(_DurationSeconds(F("created") - F("session__created"))),
            turn_count=_count_feedback_turns(previous_turns),
        )
        .annotate(session_count=Count("*"))
        .values_list("seconds_to_find", "turn_count", "session_count")
    )


def _count_queries(date_range: DateRange, **conditions: Any) -> list[Any]:
    """Return (query, session count, count of those with a "found" turn) rows."""
    return list(
        date_range.get_turns()
        .filter(kind="text", **conditions)
        .exclude(query="")
        .values("query")
        .annotate(
            search_count=Count("session", distinct=True),
            found_count=Count("session", distinct=True, filter=has_turn("session", kind="found")),
        )
        .values_list("query", "search_count", "found_count")
    )


def _count_feedback_turns(turns: QuerySet[Any]) -> Subquery:
    feedback_turns = turns.exclude(kind__in=OUTCOME_TURN_KINDS)
    return Subquery(feedback_turns.values(total=Func("number", function="COUNT")), IntegerField())


class _DurationSeconds(Func):
    """A duration in seconds. PostgreSQL stores intervals; other databases store microseconds."""

    template = "(%(expressions)s) / 1000000.0"
    output_field = FloatField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "EXTRACT(EPOCH FROM %(expressions)s)::float"
        return self.as_sql(compiler, connection, template=template)
