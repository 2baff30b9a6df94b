"""Select the sessions and turns of a report."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any, Self

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from shopsearch.models import Session, Turn


@dataclass(frozen=True)
class DateRange:
    """The sessions created from `first_day` to `last_day` inclusive, in the current time zone."""

    index_name: str
    first_day: date
    last_day: date
    scope: str | None = None  # None selects every scope.

    @property
    def start(self) -> datetime:
        return _get_day_start(self.first_day)

    def split_days(self) -> list[Self]:
        day_count = (self.last_day - self.first_day).days + 1
        days = (self.first_day + timedelta(offset) for offset in range(day_count))
        return [replace(self, first_day=day, last_day=day) for day in days]

    def get_sessions(self) -> QuerySet[Session]:
        end = _get_day_start(self.last_day + timedelta(1))
        sessions = Session.objects.filter(
            index=self.index_name, created__gte=self.start, created__lt=end
        )
        return sessions if self.scope is None else sessions.filter(scope=self.scope)

    def get_searches(self) -> QuerySet[Session]:
        """Return the sessions that have at least one original turn."""
        return self.get_sessions().filter(has_turn())

    def get_turns(self) -> QuerySet[Turn]:
        return get_original_turns().filter(session__in=self.get_sessions())


def get_original_turns() -> QuerySet[Turn]:
    """Exclude turns copied from a shared search, which would be counted twice."""
    return Turn.objects.filter(copied=False).order_by()


def has_turn(session_field: str = "pk", **conditions: Any) -> Exists:
    return Exists(get_original_turns().filter(session=OuterRef(session_field), **conditions))


def _get_day_start(day: date) -> datetime:
    zone = timezone.get_current_timezone() if settings.USE_TZ else None
    return datetime.combine(day, time(), zone)
