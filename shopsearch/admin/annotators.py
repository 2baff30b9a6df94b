"""The list of annotators, with their reliability and cost."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from shopsearch.admin.formatting import format_reliability
from shopsearch.index import get_indexes
from shopsearch.jobs.queue import enqueue_job
from shopsearch.models import Annotator, Job, TopicModel


@admin.register(Annotator)
class AnnotatorAdmin(admin.ModelAdmin):
    fields = ["name", "price", "trusted"]
    readonly_fields = ["name"]
    list_display = [
        *("name", "display_reliability", "display_answer_count"),
        *("price", "display_total_cost", "trusted"),
    ]
    ordering = ["name"]
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        totals = {
            "answer_count": Count("judgements__answer"),
            "total_cost": Sum("judgements__cost", default=0),
        }
        return super().get_queryset(request).annotate(**totals)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Annotator, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "trusted" in form.changed_data:
            for index in get_indexes():
                enqueue_job(index, Job.Kind.ATTRIBUTES)

    @admin.display(description=_("reliability"))
    def display_reliability(self, annotator: Annotator) -> str:
        """The mean over topics, weighted by the count of answers that overlap with others'."""
        key = str(annotator.pk)
        models = TopicModel.objects.filter(annotator_stats__has_key=key)
        estimates = [stats[key] for stats in models.values_list("annotator_stats", flat=True)]
        overlap_count = sum(count for _value, count in estimates)
        mean = sum(value * count for value, count in estimates) / max(overlap_count, 1)
        return format_reliability(mean, overlap_count)

    @admin.display(description=_("answers"), ordering="answer_count")
    def display_answer_count(self, annotator: Any) -> int:
        return int(annotator.answer_count)

    @admin.display(description=_("cost so far"), ordering="total_cost")
    def display_total_cost(self, annotator: Any) -> Any:
        return annotator.total_cost
