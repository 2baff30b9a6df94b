import random
import statistics
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from django.utils import timezone

from shopsearch.analytics.date_range import DateRange
from shopsearch.analytics.prompt_stats import compute_weighted_median, get_prompt_stats
from shopsearch.analytics.report import DayStats, QueryStats, build_report
from shopsearch.index import get_index
from shopsearch.models import DailyAggregate, Turn
from shopsearch.sessions.repository import append_turns, delete_session
from tests.support.session_factory import create_session, make_prompted_turn, make_text_turn

pytestmark = pytest.mark.django_db

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
DATE_RANGE = DateRange("products", date(2026, 3, 9), date(2026, 3, 11))
FOUND_TURN = ("found", 10)


def test_session_is_counted_once_on_its_local_creation_day():
    create_session(make_text_turn("boots"), FOUND_TURN, FOUND_TURN, created=NOON)
    create_session(make_text_turn("boots"), created=NOON.replace(hour=2))
    with timezone.override("America/New_York"):
        days = build_report(DATE_RANGE).days
    assert days == [
        DayStats(date(2026, 3, 9), 1, 0),
        DayStats(date(2026, 3, 10), 1, 1),
        DayStats(date(2026, 3, 11), 0, 0),
    ]


def test_report_counts_only_original_turns_of_the_index_scope_and_dates():
    create_session(created=NOON)
    create_session(
        make_text_turn("boots", copied=True), ("found", 1, {"copied": True}), created=NOON
    )
    create_session(make_text_turn("boots"), created=NOON, index="another")
    create_session(make_text_turn("boots"), created=NOON.replace(day=12, hour=0))
    create_session(make_text_turn("boots"), created=NOON, scope="trade")
    report = build_report(DATE_RANGE)
    assert (report.search_count, report.found_count, report.turn_stats.turn_counts) == (
        1,
        0,
        {"text": 1},
    )
    assert (
        build_report(
            DateRange("products", DATE_RANGE.first_day, DATE_RANGE.last_day, "")
        ).search_count
        == 0
    )


def test_time_and_turns_to_find_end_at_first_found_turn_and_exclude_views():
    create_session(
        make_text_turn("a"),
        ("view", 20),
        ("pick", 15),
        FOUND_TURN,
        ("pick", 100),
        FOUND_TURN,
        created=NOON,
    )
    create_session(make_text_turn("b"), FOUND_TURN, created=NOON)
    create_session(make_text_turn("c"), ("skip", 900), created=NOON)
    report = build_report(DATE_RANGE)
    assert report.seconds_to_find == {50: 1, 15: 1}
    assert report.turns_to_find == {2: 1, 1: 1}
    assert (report.median_seconds, report.median_turns) == (32.5, 1.5)


def test_prompt_responses_are_classified_as_answer_skip_or_bypass():
    create_session(
        *(make_prompted_turn("pick", "pick", seconds) for seconds in (8.2, 11.5, 4000)),
        make_prompted_turn("pick", "skip", 2),
        make_prompted_turn("pick", "text", 6),
        make_prompted_turn("pick", "view", 3),
        make_prompted_turn("question", "compare", 7),
        make_prompted_turn("sketch", "text", None),
    )
    stats = get_prompt_stats(get_index())
    pick_stats = stats["pick"]
    assert (pick_stats.answer_count, pick_stats.skip_count, pick_stats.bypass_count) == (3, 1, 1)
    assert (
        pick_stats.skip_rate,
        pick_stats.median_answer_seconds,
        pick_stats.median_skip_seconds,
    ) == (0.2, 11.5, 2)
    assert (stats["question"].answer_count, stats["compare"].answer_count) == (1, 0)
    assert (stats["sketch"].skip_rate, stats["sketch"].median_answer_seconds) == (None, None)


def test_queries_are_counted_once_per_session():
    create_session(make_text_turn("boots"), make_text_turn("boots"), FOUND_TURN, created=NOON)
    create_session(make_text_turn("boots"), created=NOON)
    create_session(make_text_turn("kettle", has_no_match=True), created=NOON)
    report = build_report(DATE_RANGE)
    assert report.queries == [QueryStats("boots", 2, 1), QueryStats("kettle", 1, 0)]
    assert report.unmatched_queries == [QueryStats("kettle", 1, 0)]


def test_cached_daily_aggregate_is_recomputed_only_when_a_session_changes(
    monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr("shopsearch.analytics.aggregates.MIN_SESSIONS_TO_CACHE", 2)
    first_session, second_session, _ = (
        create_session(make_text_turn(query), make_prompted_turn("pick", "pick", 3), created=NOON)
        for query in "abc"
    )
    expected = build_report(DATE_RANGE)
    with django_assert_num_queries(len(DATE_RANGE.split_days()) + 1):
        assert build_report(DATE_RANGE) == expected

    found_turn = Turn(session=first_session, number=3, kind="found")
    assert append_turns(first_session, [found_turn])
    assert build_report(DATE_RANGE).found_count == 1

    delete_session(second_session)
    assert not DailyAggregate.objects.exists()
    assert [query.query for query in build_report(DATE_RANGE).queries] == ["a", "c"]
    assert build_report(replace(DATE_RANGE, scope="trade")).search_count == 0


@pytest.mark.parametrize("seed", range(20))
def test_weighted_median_equals_median_of_repeated_values(seed):
    rng = random.Random(seed)
    values = rng.choices(range(6), k=rng.randint(1, 12))
    assert compute_weighted_median(Counter(values)) == statistics.median(values)
