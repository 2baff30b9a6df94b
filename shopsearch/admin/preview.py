"""The Preview page: run a query without saving it, and explain one product's rank."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from shopsearch.admin.base import PageAdmin
from shopsearch.admin.fields import IndexField, ProductField, build_scope_field, get_selected_index
from shopsearch.admin.products import load_cards
from shopsearch.conf import settings
from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.diagnostics.exclusions import find_exclusion_reason, get_indexing_warnings
from shopsearch.diagnostics.score_breakdown import (
    COMPONENT_LABELS,
    compute_score_components,
    find_position,
    find_term_matches,
)
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex
from shopsearch.models import Preview, Rule
from shopsearch.sessions.presentation.state import serialize_state
from shopsearch.sessions.ranking import SearchState
from shopsearch.sessions.service import create_search, run_search
from shopsearch.sessions.types import TurnInput


class PreviewForm(forms.Form):
    def __init__(self, params: QueryDict) -> None:
        super().__init__(data := params.copy())
        self.fields["index"] = IndexField()
        self.index = index = get_selected_index(self)
        self.fields["scope"] = build_scope_field(index)
        self.fields["q"] = forms.CharField(
            label=_("Query"),
            required=False,
            max_length=settings.MAX_TEXT,
            widget=forms.SearchInput({"placeholder": _("As a shopper would type it")}),
        )
        self.fields["product"] = ProductField(index, required=False)
        if index:
            data.setdefault("index", index.name)
            scopes = list(index.get_scopes())
            if scopes and data.get("scope") not in scopes:
                data["scope"] = scopes[0]


@admin.register(Preview)
class PreviewAdmin(PageAdmin):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        form = PreviewForm(request.GET)
        context: dict[str, Any] = {}
        if form.is_valid() and form.index:
            params = (form.cleaned_data[name] for name in ("scope", "q", "product"))
            try:
                context = _build_context(form.index, *params)
            except (IndexNotReadyError, EncoderUnavailable) as error:
                context = {"error_message": str(error)}
        return self.render_page(request, "preview.html", _("Preview"), form=form, **context)


def _build_context(index: ProductIndex, scope: str, query: str, product_id: str) -> dict[str, Any]:
    turns = [TurnInput("text", {"text": query})] if query else []
    result = run_search(create_search(index, scope, prompt_kinds=()), turns)
    state, rules = serialize_state(result), result.state.context.rules
    cards = load_cards(index, result.product_ids)
    unpinned_ids = [id_ for id_ in result.product_ids if id_ not in rules.pinned_ids]
    rule_query = " ".join(result.state.context.query_texts)  # Without filters and comparisons.
    return {
        "state": state,
        "results": [
            {"card": cards[id_], "price": product["price"], "rules": rules.get_product_rules(id_)}
            for id_, product in zip(result.product_ids, state["results"], strict=True)
        ],
        "synonyms": list(rules.synonyms.items()),
        "search_params": urlencode({"index": index.name, "scope": scope, "q": query}),
        "rule_params": urlencode({"index": index.name, "product": product_id, "query": rule_query}),
        "actions": [action for action in Rule.Action if rule_query or action != Rule.Action.PIN],
        "explanation": product_id and _explain_rank(result.state, product_id, unpinned_ids[:1]),
        "pin_count": len(result.product_ids) - len(unpinned_ids),
    }


def _explain_rank(state: SearchState, product_id: str, top_ids: list[str]) -> dict[str, Any]:
    index, catalog = state.context.index, state.context.catalog
    product = index.get_existing_products([product_id])[product_id]
    exclusion, position = find_exclusion_reason(state, product), find_position(state, product_id)
    if exclusion and position and position.variant_id == product_id:
        position = None  # The snapshot is stale; the visibility check removes the product.
    variant_ids = [position.variant_id] if position and position.variant_id != product_id else []
    compared_ids = [] if exclusion else list(dict.fromkeys([product_id, *variant_ids, *top_ids]))
    cards = load_cards(index, [product_id, *variant_ids, *compared_ids])
    scores = compute_score_components(state.belief, compared_ids)
    return {
        "card": cards[product_id],
        "exclusion": exclusion,
        "position": position,
        "shown_variant": cards[variant_ids[0]] if variant_ids else None,
        "has_same_appearance": catalog.get_row(product_id) in map(catalog.get_row, variant_ids),
        "warnings": get_indexing_warnings(state.context, product),
        "rules": state.context.rules.get_product_rules(product_id),
        "compared_cards": [cards[id_] for id_ in compared_ids],
        "score_components": [
            (label, [components[name] for components in scores])
            for name, label in COMPONENT_LABELS.items()
            if scores and name in scores[0]
        ],
        "total_scores": [sum(components.values()) for components in scores],
        "term_matches": [] if exclusion else find_term_matches(state, product),
    }
