"""Validate and throttle a request's input to the session service, for the API and the page."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from shopsearch.api.serializers import requests
from shopsearch.api.throttling import apply_throttle
from shopsearch.exceptions import IndexNotReadyError, InvalidRequestError, UnknownIndexError
from shopsearch.index import ProductIndex, get_index
from shopsearch.models import Session
from shopsearch.sessions.service import Search, copy_search, create_search, load_shared_search
from shopsearch.sessions.turn_types import TURN_TYPES
from shopsearch.sessions.types import Json, PageParams, TurnInput


def get_index_and_scope(request: HttpRequest, params: Json) -> tuple[ProductIndex, str]:
    """Return `params["index"]` or the default index, and the scope of `request` in it."""
    try:
        index = params.get("index") or get_index()
    except UnknownIndexError as error:
        raise IndexNotReadyError(str(error)) from error
    return index, index.get_scope(request)


def throttle_turn(request: HttpRequest, turn: TurnInput, session_id: object = None) -> None:
    if TURN_TYPES[turn.kind].uses_encoder:
        apply_throttle(request, "encoder", session_id)


def parse_new_session(request: HttpRequest, body: Any) -> tuple[Search, list[TurnInput]]:
    """Return an unsaved search and its initial turns, from a `CreateSessionSerializer` body."""
    params = requests.CreateSessionSerializer.parse(body)
    if params.get("text") or "from" in params:
        apply_throttle(request, "encoder")
    if "from" in params:
        search = _copy_shared_search(request, params)
    else:
        search = create_search(*get_index_and_scope(request, params), params.get("prompts"))
    filter_turns = _build_filter_turns(params.get("filter", {}), "filter")
    return search, [*filter_turns, *_build_query_turns(params, "product", "text")]


def parse_stateless_search(
    request: HttpRequest, query: Any, page: PageParams, photo: Json | None = None
) -> tuple[Search, list[TurnInput]]:
    """Return an unsaved search and its turns, from a `SearchQuerySerializer` query."""
    params = requests.SearchQuerySerializer.parse(query)
    if photo or params.get("q"):
        apply_throttle(request, "encoder")
    prompt_kinds = params.get("prompts") or ([page.prompt_kind] if page.prompt_kind else [])
    turns = [*_build_query_filter_turns(params), *_build_query_turns(params, "like", "q")]
    if photo:
        turns.append(TurnInput("photo", photo))
    return create_search(*get_index_and_scope(request, params), prompt_kinds), turns


def parse_similar_search(request: HttpRequest, query: Any) -> tuple[Search, str, list[TurnInput]]:
    """Return the first three arguments of `find_similar`, from a `SimilarQuerySerializer` query."""
    params = requests.SimilarQuerySerializer.parse(query)
    search = create_search(*get_index_and_scope(request, params), [])
    return search, params["product"], _build_query_filter_turns(params)


def _copy_shared_search(request: HttpRequest, params: Json) -> Search:
    try:
        original = load_shared_search(params["from"], request)
    except Session.DoesNotExist as error:
        raise InvalidRequestError("from", _("That search no longer exists.")) from error
    if params.get("index", original.index) is not original.index:
        raise InvalidRequestError("index", _("The search to copy is in another index."))
    return copy_search(original, params.get("turns"), params.get("prompts"))


def _build_query_turns(params: Json, product_field: str, text_field: str) -> list[TurnInput]:
    turns = []
    if product_id := params.get(product_field):
        turns.append(TurnInput("like", {"product": product_id}, error_field=product_field))
    if text := params.get(text_field):
        data = {"text": text, "exact": params.get("exact")}
        turns.append(TurnInput("text", data, error_field=text_field))
    return turns


def _build_query_filter_turns(params: Json) -> list[TurnInput]:
    prices = {name: params.get(name) for name in ("min_price", "max_price")}
    return _build_filter_turns({"facets": params.get("facet"), **prices}, "facet")


def _build_filter_turns(data: Json, error_field: str) -> list[TurnInput]:
    is_empty = all(value in (None, {}) for value in data.values())
    return [] if is_empty else [TurnInput("filter", data, error_field=error_field)]
