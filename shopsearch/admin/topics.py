"""The admin pages that define, preview, enable and disable attributes and concepts."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from shopsearch.admin.formatting import EMPTY_VALUE
from shopsearch.admin.mixins import IndexedAdmin
from shopsearch.admin.products import load_cards
from shopsearch.admin.topic_forms import (
    CATEGORY_LABELS,
    EXAMPLE_FIELDS,
    AttributeForm,
    AttributeLabelForm,
    ConceptForm,
)
from shopsearch.annotation.assignments import get_or_create_annotator
from shopsearch.annotation.csv_io import iter_judgement_rows
from shopsearch.annotation.loaders import get_attribute_labels
from shopsearch.annotation.previews import TopicPreview, build_preview
from shopsearch.annotation.topics import add_builtin_labels, mark_confirmed
from shopsearch.csv_utils import build_csv_response
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex, find_index
from shopsearch.jobs.queue import enqueue_job
from shopsearch.models import (
    AttributeLabel,
    AttributeTopic,
    ConceptTopic,
    IndexState,
    Job,
    Judgement,
    Topic,
    TopicModel,
)
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage.index_state import bump_revision


def annotate_progress(topics: QuerySet[Any]) -> QuerySet[Any]:
    """Add `answer_count`, and `active_models`: the model for the current encoder, if any."""
    encoder_ids = IndexState.objects.filter(name=OuterRef("topic__index")).values("encoder_id")
    models = TopicModel.objects.filter(encoder_id=Subquery(encoder_ids[:1]))
    topics = topics.annotate(answer_count=Count("judgements__answer"))
    return topics.prefetch_related(Prefetch("topic_models", models, "active_models")).order_by("pk")


def _get_active_model(topic: Any) -> TopicModel | None:
    return next(iter(topic.active_models), None)


def _load_preview(topic: Topic) -> TopicPreview | None:
    if (index := find_index(topic.index)) is None:
        return None
    try:
        return build_preview(get_catalog(index), topic, _get_active_model(topic))
    except IndexNotReadyError:
        return None


def _get_topic_indexes(topics: Iterable[Topic]) -> list[ProductIndex]:
    return list(filter(None, map(find_index, {topic.index for topic in topics})))


def _publish_changes(topics: Iterable[Topic]) -> None:
    for index in _get_topic_indexes(topics):
        bump_revision(index)
        enqueue_job(index, Job.Kind.ATTRIBUTES)


class TopicAdmin(IndexedAdmin):
    kind: str
    save_as = False
    actions = ["enable_topics", "disable_topics", "export_judgements"]
    search_fields = ["key"]
    list_per_page = 30
    change_form_template = "admin/shopsearch/topic_form.html"

    class Media:
        css = {"all": ["shopsearch/admin/annotation.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return annotate_progress(super().get_queryset(request).filter(kind=self.kind))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.preview_view)
        name = f"shopsearch_{self.opts.model_name}_layout"
        return [path("<int:pk>/layout/", view, name=name), *super().get_urls()]

    def get_preview_url(self, topic: Topic) -> str:
        return reverse(f"admin:shopsearch_{self.opts.model_name}_layout", args=[topic.pk])

    def preview_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        topic = self.get_object(request, str(pk))
        if topic is None or (index := find_index(topic.index)) is None:
            raise Http404(f"Topic {pk} does not exist, or its index is not registered.")
        model, preview = _get_active_model(topic), _load_preview(topic)
        context = {"topic": topic, "model": None if topic.field else model, "preview": preview}
        if preview:
            if topic.is_concept:
                id_groups = preview.select_boundary_ids(16)
            else:
                id_groups = preview.select_quantile_ids(9, 5)
            cards = load_cards(index, chain(*id_groups))
            context["card_groups"] = [
                [cards[id_] for id_ in ids if cards[id_].exists] for ids in id_groups
            ]
            context["categories"] = model and [CATEGORY_LABELS[name] for name in model.categories]
            context["labels"] = get_attribute_labels(index).get(topic.key)
        context |= self.admin_site.each_context(request) | {"opts": self.opts, "title": topic.key}
        context["can_change"] = self.has_change_permission(request, topic)
        return TemplateResponse(request, "admin/shopsearch/topic_preview.html", context)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        mark_confirmed([form.instance])
        if not change:
            add_builtin_labels(form.instance)
        _publish_changes([form.instance])

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> Any:
        response = super().response_add(request, obj, post_url_continue)
        show_preview = "_save" in request.POST and self.has_view_permission(request)
        return redirect(self.get_preview_url(obj)) if show_preview else response

    def delete_model(self, request: HttpRequest, obj: Topic) -> None:
        self.delete_queryset(request, Topic.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        topics = list(queryset)
        Topic.objects.filter(pk__in=[topic.pk for topic in topics]).delete()
        for index in _get_topic_indexes(topics):
            bump_revision(index)

    def _set_enabled(self, queryset: QuerySet[Any], enabled: bool) -> None:
        topics = Topic.objects.filter(pk__in=[topic.pk for topic in queryset])
        topics.update(enabled=enabled, proposed=False)
        _publish_changes(topics)

    @admin.action(description=_("Offer to shoppers"), permissions=["change"])
    def enable_topics(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        self._set_enabled(queryset, True)
        self.message_user(request, _("Shoppers are now offered these."))

    @admin.action(description=_("Switch off"), permissions=["change"])
    def disable_topics(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        self._set_enabled(queryset, False)
        self.message_user(request, _("Switched off. Their judgements are kept."))

    @admin.action(description=_("Export judgements"), permissions=["change"])
    def export_judgements(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse:
        return build_csv_response("judgements.csv", iter_judgement_rows(queryset))

    @admin.display(description=_("answers"), ordering="answer_count")
    def display_answer_count(self, topic: Any) -> int:
        return int(topic.answer_count)

    def _render_thumbnails(self, topic: Topic) -> str:
        url = self.get_preview_url(topic)
        if (preview := _load_preview(topic)) is None:
            return format_html('<a href="{}">{}</a>', url, _("Not ready yet"))
        if topic.is_concept:
            ids = preview.select_boundary_ids(7)[0]
        else:
            ids = list(chain(*preview.select_quantile_ids(7)))
        cards = load_cards(find_index(topic.index), ids)
        context = {"url": url, "topic": topic, "cards": cards.values()}
        return render_to_string("admin/shopsearch/topic_thumbnails.html", context)


class AttributeLabelInline(admin.TabularInline):
    """Uses the permissions of the parent attribute."""

    model = AttributeLabel
    form = AttributeLabelForm
    extra = 1

    def _can_edit(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(f"shopsearch.{'change' if obj else 'add'}_attributetopic")

    has_add_permission = has_change_permission = has_delete_permission = _can_edit

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True


@admin.register(AttributeTopic)
class AttributeAdmin(TopicAdmin):
    kind = Topic.Kind.ATTRIBUTE
    form = AttributeForm
    inlines = [AttributeLabelInline]
    list_display = [
        *("key", "display_quantiles", "display_reliability"),
        *("display_answer_count", "enabled"),
    ]
    fieldsets = [
        (None, {"fields": ["index", "key", "enabled"]}),
        (
            _("More options"),
            {"fields": ["opposite", "categories", "field", "budget"], "classes": ["collapse"]},
        ),
    ]

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, *args, **kwargs)
        if obj and "key" in form.base_fields:  # API clients and stored turns refer to the key.
            form.base_fields["key"].disabled = True
        return form

    @admin.display(description=_("least to most"))
    def display_quantiles(self, topic: Topic) -> str:
        return self._render_thumbnails(topic)

    @admin.display(description=_("reliability"))
    def display_reliability(self, topic: Topic) -> str:
        if topic.field:
            return _("From “%s”") % topic.field
        if (model := _get_active_model(topic)) is None:
            return EMPTY_VALUE
        label = _("%.2f, estimated") if model.accuracy is None else _("%.2f, measured")
        return label % model.reliability


@admin.register(ConceptTopic)
class ConceptAdmin(TopicAdmin):
    kind = Topic.Kind.CONCEPT
    form = ConceptForm
    list_display = ["display_name", "display_top_members", "display_answer_count", "enabled"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["index", "key", *(() if obj else EXAMPLE_FIELDS), "budget", "enabled"]

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        for product_id in dict.fromkeys(filter(None, map(form.cleaned_data.get, EXAMPLE_FIELDS))):
            annotator = get_or_create_annotator(request.user)
            Judgement.objects.create(
                topic=form.instance,
                first=product_id,
                annotator=annotator,
                answer=1,
                is_assigned=False,
            )
        super().save_related(request, form, formsets, change)

    @admin.display(description=_("name"), ordering="key")
    def display_name(self, topic: Topic) -> str:
        return topic.key

    @admin.display(description=_("surest members"))
    def display_top_members(self, topic: Topic) -> str:
        return self._render_thumbnails(topic)
