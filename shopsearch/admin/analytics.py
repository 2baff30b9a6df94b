"""The Insight page: charts and CSV exports of session statistics."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest, QueryDict
from django.template.defaultfilters import floatformat
from django.urls import URLPattern
from django.utils import timezone
from django.utils.formats import date_format, number_format
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from shopsearch.admin.base import PageAdmin
from shopsearch.admin.charts import (
    ChartColumn,
    build_column_chart,
    build_histogram,
    build_stacked_bar,
)
from shopsearch.admin.fields import ALL_SCOPES, IndexField, build_scope_field, get_selected_index
from shopsearch.admin.formatting import EMPTY_VALUE, format_duration, format_ratio, get_turn_label
from shopsearch.analytics.date_range import DateRange
from shopsearch.analytics.exports import EXPORTS
from shopsearch.analytics.prompt_stats import PromptStats
from shopsearch.analytics.report import AnalyticsReport, DayStats, build_report
from shopsearch.conf import settings
from shopsearch.csv_utils import build_csv_response
from shopsearch.models import Insight
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS

MAX_DAYS = 366
MAX_LISTED_QUERIES = 15
PRESET_DAY_COUNTS = (1, 7, 30)
SECONDS_BINS = {0: "<15", 15: "15–30", 30: "30–60", 60: "60–120", 120: "120–300", 300: "300+"}
TURN_BINS = {0: "0", 1: "1", 2: "2", 3: "3", 4: "4", 5: "5–6", 7: "7–9", 10: "10–14", 15: "15+"}


class DateRangeForm(forms.Form):
    def __init__(self, params: QueryDict) -> None:
        today = timezone.now().astimezone(timezone.get_current_timezone()).date()
        self.presets: dict[int, dict[str, Any]] = {
            day_count: {"first": today - timedelta(day_count - 1), "last": today}
            for day_count in PRESET_DAY_COUNTS
        }
        defaults = {"scope": ALL_SCOPES, "index": IndexField().initial}
        dates = {name: day.isoformat() for name, day in self.presets[PRESET_DAY_COUNTS[-1]].items()}
        super().__init__(defaults | dates | params.dict())
        self.fields["index"] = IndexField()
        self.fields["scope"] = build_scope_field(get_selected_index(self), allow_all=True)
        for name, label in (("first", _("From")), ("last", _("To"))):
            widget = forms.DateInput({"type": "date"})
            self.fields[name] = forms.DateField(label=label, widget=widget)

    def clean(self) -> None:
        first_day, last_day = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first_day and last_day:
            if not date(2000, 1, 1) <= first_day <= last_day < date(3000, 1, 1):
                self.add_error("last", _("Choose recent dates, the earlier one first."))
            elif (last_day - first_day).days >= MAX_DAYS:
                self.add_error("last", _("Choose at most %(days)s days.") % {"days": MAX_DAYS})

    def get_date_range(self) -> DateRange:
        params = self.cleaned_data
        scope = None if params["scope"] == ALL_SCOPES else params["scope"]
        return DateRange(params["index"], params["first"], params["last"], scope)


@admin.register(Insight)
class AnalyticsAdmin(PageAdmin):
    def get_urls(self) -> list[URLPattern]:
        export_route = self.build_route("<slug:table>.csv", self.export_view, "export")
        return [*super().get_urls(), export_route]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        form, context = DateRangeForm(request.GET), {}
        if form.is_valid():
            report = build_report(form.get_date_range())
            context = _build_link_context(form) | _build_report_context(report)
        return self.render_page(request, "analytics.html", _("Insight"), form=form, **context)

    def export_view(self, request: HttpRequest, table: str) -> HttpResponse:
        if table not in EXPORTS:
            raise Http404(f"Unknown table {table!r}.")
        if table == "searches" and not request.user.has_perm("shopsearch.view_pastsearch"):
            raise PermissionDenied
        form = DateRangeForm(request.GET)
        if not form.is_valid():
            return HttpResponseBadRequest(form.errors.as_text(), content_type="text/plain")
        dates = form.get_date_range()
        filename = f"{dates.index_name}-{table}-{dates.first_day}-{dates.last_day}.csv"
        return build_csv_response(filename, EXPORTS[table](dates))


def _build_link_context(form: DateRangeForm) -> dict[str, Any]:
    params = form.cleaned_data
    return {
        "presets": [
            (day_count, urlencode(params | dates), dates.items() <= params.items())
            for day_count, dates in form.presets.items()
        ],
        "query_string": urlencode(params),
        "index_name": params["index"],
        "retention_days": settings.SESSION_DAYS,
    }


def _build_report_context(report: AnalyticsReport) -> dict[str, Any]:
    turn_counts, median_turns = report.turn_stats.turn_counts, report.median_turns
    max_turn_count = max(turn_counts.values(), default=0)
    return {
        "report": report,
        "statistics": [
            (_("Searches"), number_format(report.search_count, force_grouping=True)),
            (_("Found"), format_ratio(report.found_count, report.search_count)),
            (_("Median time to find"), format_duration(report.median_seconds)),
            (
                _("Median turns to find"),
                EMPTY_VALUE if median_turns is None else floatformat(median_turns),
            ),
        ],
        "daily_chart": build_column_chart([_build_day_column(day) for day in report.days]),
        "seconds_histogram": build_histogram(report.seconds_to_find, SECONDS_BINS),
        "turn_histogram": build_histogram(report.turns_to_find, TURN_BINS),
        "prompt_rows": [
            _build_prompt_row(kind, stats) for kind, stats in report.turn_stats.prompt_stats.items()
        ],
        "turn_rows": [
            (
                get_turn_label(kind),
                count,
                build_stacked_bar({"series-primary": count}, max_turn_count),
            )
            for kind, count in turn_counts.most_common()
        ],
        "top_queries": [
            (stats, format_ratio(stats.found_count, stats.search_count))
            for stats in report.queries[:MAX_LISTED_QUERIES]
        ],
        "unmatched_queries": report.unmatched_queries[:MAX_LISTED_QUERIES],
    }


def _build_day_column(stats: DayStats) -> ChartColumn:
    counts = {"searches": stats.search_count, "found": stats.found_count}
    tooltip = _("%(day)s: %(searches)s searched, %(found)s found")
    tooltip %= {"day": date_format(stats.day), **counts}
    return ChartColumn(
        date_format(stats.day, _("M j")), stats.search_count, stats.found_count, tooltip
    )


def _build_prompt_row(kind: str, stats: PromptStats) -> dict[str, Any]:
    counts_by_series = {
        "series-primary": stats.answer_count,
        "series-secondary": stats.bypass_count,
        "warning": stats.skip_count,
    }
    return {
        "label": PROMPT_PRESENTERS[kind].admin_label,
        "shown_count": stats.shown_count,
        "segments": build_stacked_bar(counts_by_series, stats.shown_count),
        "answer_rate": format_ratio(stats.answer_count, stats.shown_count),
        "bypass_rate": format_ratio(stats.bypass_count, stats.shown_count),
        "skip_rate": format_ratio(stats.skip_count, stats.shown_count),
        "median_duration": format_duration(stats.median_answer_seconds),
    }
