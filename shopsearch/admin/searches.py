"""The list of stored searches, and the replay of one.

`Session.pk` is the shopper's access token, so no page, link or filter here may expose it.
"""

import re
from pathlib import Path
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from shopsearch.admin.base import PageAdmin
from shopsearch.admin.formatting import format_duration, get_turn_label
from shopsearch.admin.products import ProductCard, load_cards
from shopsearch.analytics.aggregates import annotate_outcome
from shopsearch.analytics.date_range import has_turn
from shopsearch.conf import get_private_storage
from shopsearch.core.dialogue import OUTCOME_TURN_KINDS
from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.diagnostics.replay import ReplayStep, replay_session
from shopsearch.exceptions import IndexNotReadyError, UnknownIndexError
from shopsearch.index import find_index, get_indexes
from shopsearch.models import PastSearch, Session, Turn
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS, TURN_TYPES

TURNS_PER_PAGE = 15


class OutcomeFilter(admin.SimpleListFilter):
    title = _("outcome")
    parameter_name = "outcome"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return [("found", _("Found")), ("lost", _("Not found")), ("nothing", _("Nothing matched"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        is_found = has_turn(kind="found")
        conditions = {"found": is_found, "lost": ~is_found, "nothing": has_turn(has_no_match=True)}
        return queryset.filter(conditions.get(self.value() or "", Q()))


class TurnTypeFilter(admin.SimpleListFilter):
    title = _("way used")
    parameter_name = "used"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return [(kind, get_turn_label(kind)) for kind in TURN_TYPES if kind != "found"]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        kind = self.value()
        return queryset.filter(has_turn(kind=kind)) if kind in TURN_TYPES else queryset


@admin.register(PastSearch)
class PastSearchAdmin(PageAdmin):
    actions = None
    list_display = [
        *("display_reference", "created", "display_first_query"),
        *("display_turn_count", "is_found", "display_time_to_find"),
    ]
    list_display_links = None
    ordering = ["-created", "public_id"]
    search_fields = ["turns__query"]
    search_help_text = _("By the shopper's words, or the search's reference.")
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def get_urls(self) -> list[URLPattern]:
        image_pattern = "<uuid:public_id>/<int:turn_number>/<slug:image_kind>/"
        return [
            *super().get_urls(),
            self.build_route("<uuid:public_id>/", self.replay_view, "replay"),
            self.build_route(image_pattern, self.image_view, "picture"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # With `active()`, SQLite selects the `updated` index and sorts every row for one page.
        sessions = PastSearch.objects.exclude(pk__in=Session.objects.expired())
        return annotate_outcome(sessions.filter(has_turn()))

    def get_list_filter(self, request: HttpRequest) -> Any:
        indexes = get_indexes()
        has_choice = {"index": len(indexes) > 1, "scope": any(i.get_scopes()[1:] for i in indexes)}
        return [OutcomeFilter, TurnTypeFilter, "created", *filter(has_choice.get, has_choice)]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup.partition("__")[0] in ("outcome", "used", "created", "index", "scope")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (term := " ".join(search_term.lower().split())):
            return queryset, False
        condition = Q(has_turn(kind="text", query__contains=term))
        if re.fullmatch("[0-9a-f]{8}", term):
            condition |= Q(public_id__range=(UUID(term.ljust(32, "0")), UUID(term.ljust(32, "f"))))
        return queryset.filter(condition), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": _("Searches")})

    def replay_view(self, request: HttpRequest, public_id: UUID) -> HttpResponse:
        session = get_object_or_404(self.get_queryset(request), public_id=public_id)
        turns = list(session.turns.all())
        page = Paginator(range(len(turns)), TURNS_PER_PAGE).get_page(request.GET.get("p"))
        try:
            steps, error_message = replay_session(session, page), ""
        except (IndexNotReadyError, EncoderUnavailable, UnknownIndexError) as error:
            steps = [ReplayStep(turns[i], turns[i].input.get("text", "")) for i in page]
            error_message = str(error)
        product_ids = {product_id for step in steps for product_id in step.get_product_ids()}
        cards = load_cards(find_index(session.index), product_ids)
        return self.render_page(
            request,
            "replay.html",
            _("Search %(reference)s") % {"reference": session},
            public_id=public_id,
            started_at=session.created,
            turn_count=session.turn_count,
            scope=session.scope,
            time_to_find=self.is_found(session) and format_duration(session.seconds_to_find),
            rows=[_build_step_row(step, cards) for step in steps],
            page=page,
            error_message=error_message,
        )

    def image_view(
        self, request: HttpRequest, public_id: UUID, turn_number: int, image_kind: str
    ) -> Any:
        sessions = Session.objects.active().filter(public_id=public_id)
        turn = get_object_or_404(Turn, session__in=sessions, number=turn_number)
        name = {"picture": turn.image_name, "rendering": turn.rendering_name}.get(image_kind)
        if not name or not get_private_storage().exists(name):
            raise Http404(f"Turn {turn_number} has no image of kind {image_kind!r}.")
        return FileResponse(
            get_private_storage().open(name), filename=image_kind + Path(name).suffix
        )

    @admin.display(description=_("search"))
    def display_reference(self, session: Any) -> str:
        url = reverse("admin:shopsearch_pastsearch_replay", args=[session.public_id])
        return format_html('<a href="{}"><strong>{}</strong></a>', url, session)

    @admin.display(description=_("first words"))
    def display_first_query(self, session: Any) -> str | None:
        return session.first_query

    @admin.display(description=_("turns"), ordering="turn_count")
    def display_turn_count(self, session: Any) -> int:
        return session.turn_count

    @admin.display(description=_("found"), boolean=True)
    def is_found(self, session: Any) -> bool:
        return session.seconds_to_find is not None

    @admin.display(description=_("time to find"), ordering="seconds_to_find")
    def display_time_to_find(self, session: Any) -> str:
        return format_duration(session.seconds_to_find)


def _build_step_row(step: ReplayStep, cards: dict[str, ProductCard]) -> dict[str, Any]:
    turn, prompt_ids = step.turn, step.prompt_product_ids
    presenter = None if turn.kind in OUTCOME_TURN_KINDS else PROMPT_PRESENTERS.get(turn.prompt_kind)
    return {
        "step": step,
        "turn_label": get_turn_label(turn.kind),
        "duration": turn.elapsed_seconds is not None and format_duration(turn.elapsed_seconds),
        "prompt_label": presenter and presenter.admin_label,
        "prompt_cards": [cards[product_id] for product_id in prompt_ids],
        "selected_card": None if step.selected_id in prompt_ids else cards.get(step.selected_id),
        "result_cards": [cards[product_id] for product_id in step.result_ids or ()],
    }
