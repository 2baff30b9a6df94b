"""The Teach pages: select a topic, then label its items from the keyboard."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, Sum
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from django.utils.translation import gettext as _

from shopsearch.admin.annotation_state import build_annotation_state
from shopsearch.admin.base import PageAdmin
from shopsearch.admin.topics import annotate_progress
from shopsearch.annotation.assignments import AnnotationSession, get_or_create_annotator
from shopsearch.annotation.loaders import get_attribute_labels
from shopsearch.index import ProductIndex, find_index, get_indexes
from shopsearch.jobs.backends import get_job_backend
from shopsearch.jobs.queue import enqueue_job
from shopsearch.models import Job, Lesson, Topic
from shopsearch.training.attributes import refit_topics

_PAIR_ANSWERS = {"left": 1, "same": 0, "right": -1, "skip": None}
_CONCEPT_ANSWERS = {"yes": 1, "no": -1, "skip": None}


def _get_index_and_topic(pk: int) -> tuple[ProductIndex, Topic]:
    topic = get_object_or_404(Topic, pk=pk, field="")
    if (index := find_index(topic.index)) is None:
        raise Http404(f"Index {topic.index!r} is not registered.")
    return index, topic


@admin.register(Lesson)
class AnnotationAdmin(PageAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("shopsearch.teach")

    def get_urls(self) -> list[URLPattern]:
        return [
            *super().get_urls(),
            self.build_route("<int:pk>/", self.task_view, "teach"),
            self.build_route("<int:pk>/turn/", self.answer_view, "turn", post=True),
            self.build_route("<int:pk>/fit/", self.fit_view, "fit", post=True),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        index_names = [index.name for index in get_indexes()]
        topics = annotate_progress(Topic.objects.filter(index__in=index_names, field=""))
        topics = topics.filter(Q(enabled=True) | Q(kind=Topic.Kind.CONCEPT))
        topics = topics.annotate(cost=Sum("judgements__cost", default=0)).order_by("kind", "pk")
        context = {"topics": topics, "show_index": len(index_names) > 1}
        return self.render_page(request, "annotation_task_list.html", _("Teach"), **context)

    def task_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        index, topic = _get_index_and_topic(pk)
        if topic.is_concept:
            question = _("Does this belong in “%s”?") % topic.key
        else:
            question = _("Which is %s?") % get_attribute_labels(index)[topic.key][0]
        return self.render_page(request, "annotation_task.html", question, topic=topic)

    def answer_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Apply the posted answer or undo, if any, and return the next state."""
        index, topic = _get_index_and_topic(pk)
        session = AnnotationSession(index, topic, get_or_create_annotator(request.user))
        answers = _CONCEPT_ANSWERS if topic.is_concept else _PAIR_ANSWERS
        action = request.POST.get("action", "show")
        first, second = (request.POST.get(name, "") for name in ("first", "second"))
        if action not in (*answers, "undo", "show") or "\0" in first + second:
            return JsonResponse({"message": _("That is not an answer here.")}, status=400)
        if action in answers:
            is_changed = session.record_answer(first, second, answers[action])
        else:
            is_changed = action == "undo" and session.undo_last_answer()
        # Without workers the job would delay this response, so the client calls `fit_view`.
        if is_changed and action != "skip" and get_job_backend().has_workers:
            enqueue_job(index, Job.Kind.ATTRIBUTES)
        can_view_all = request.user.has_perm("shopsearch.view_annotator")
        return JsonResponse(build_annotation_state(session, include_all_annotators=can_view_all))

    def fit_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Refit the topic in this process, for a shop whose workers are absent or lagging."""
        index, topic = _get_index_and_topic(pk)
        refit_topics(index, [topic])
        return JsonResponse({})
