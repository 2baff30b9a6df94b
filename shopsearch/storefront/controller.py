"""Call the session service for one page request, with the API's validation and access checks."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.http import HttpRequest, QueryDict

from shopsearch.api import search_inputs
from shopsearch.api.access import authorize_request
from shopsearch.api.serializers import requests
from shopsearch.api.throttling import apply_throttle
from shopsearch.core.dialogue import PROMPT_KINDS
from shopsearch.core.ranking.results import PAGE_SIZE
from shopsearch.models import Session, Turn
from shopsearch.sessions import preferences, service
from shopsearch.sessions.presentation.explanations import serialize_explanation
from shopsearch.sessions.ranking import SearchResult
from shopsearch.sessions.turn_types import parse_turn_form
from shopsearch.sessions.types import Json, PageParams
from shopsearch.storefront import cookie
from shopsearch.storefront.url_state import START_PARAMS, SearchUrl, drop_empty_values

MAX_RESULT_COUNT = 480


class SearchController:
    """Reading creates no session. The first action creates one, or copies a shared one."""

    def __init__(self, request: HttpRequest, url: SearchUrl, result_count: int = PAGE_SIZE) -> None:
        self.request = request
        self.url = url
        self.result_count = min(max(result_count, PAGE_SIZE), MAX_RESULT_COUNT)
        self.session_id = cookie.get_session_id(request, url["s"])
        self.offset_override = ""
        self._result: SearchResult | None = None

    def get_result(self) -> SearchResult:
        """Return the result of the last action, or run the search that `url` describes."""
        if self._result:
            return self._result
        if self.session_id:
            return self._store_result(
                service.run_search(self._load_search("GET"), (), self._parse_page())
            )
        request, page = authorize_request(self.request, "GET"), self._parse_page()
        if self.url["s"]:
            search = service.load_shared_search(_parse_uuid(self.url["s"]), request)
            return self._store_result(service.run_search(search, (), page))
        facets = [f"{name}:{v}" for name, values in self.url.facets.items() for v in values]
        query: Json = {name: self.url[name] for name in START_PARAMS}
        query |= {"index": self.url.index, "facet": facets, "prompts": PROMPT_KINDS}
        search, turns = search_inputs.parse_stateless_search(
            request, drop_empty_values(query), page
        )
        self._personalize(search)
        return self._store_result(service.run_search(search, turns, page))

    def explain_product(self, product_id: str | None) -> Json | None:
        """Return the API's `Why` object, or None without a session or a `product_id`."""
        if not (self.session_id and product_id):
            return None
        requests.ProductQuerySerializer.parse({"product": product_id})
        return serialize_explanation(self.get_result().state, product_id)

    def ensure_session(self, text: str = "") -> None:
        """Create a session unless the cookie has one. `text` applies if `url` has no `q`."""
        if self.session_id:
            return
        url = self.url
        body: Json = {"from": url["s"]}
        if not url["s"]:
            body = {"index": url.index, "text": url["q"] or text, "product": url["like"]}
            body["filter"] = url.facets and {"facets": url.facets}
        request, page = authorize_request(self.request, "POST"), self._parse_page()
        search, turns = search_inputs.parse_new_session(request, drop_empty_values(body))
        self._personalize(search)
        result = self._store_result(service.run_search(search, turns, page, save=True))
        self.session_id = str(result.session_id)
        self.url = self.url.without_params(*START_PARAMS)

    def add_turn(self, form: QueryDict) -> None:
        text = str(form.get("text", "")) if form["kind"] == "text" else ""
        if text.strip() and not any(self.url[name] for name in ("s", *START_PARAMS)):
            self.ensure_session(text)
            return
        search, page = self._load_search("POST"), self._parse_page()
        turn = parse_turn_form(form, self.request.FILES)
        if form_key := form.get("key"):
            # All buttons of a form share one key, so the turn is part of the idempotency key.
            payload = json.dumps([form_key, turn.kind, turn.data], default=bool)
            turn = replace(turn, idempotency_key=hashlib.sha256(payload.encode()).hexdigest())
        search_inputs.throttle_turn(self.request, turn, self.session_id)
        self._store_result(service.run_search(search, [turn], page))

    def undo_turn(self, number: str) -> None:
        with suppress(Turn.DoesNotExist):  # An earlier attempt may have deleted it.
            search, page = self._load_search("DELETE"), self._parse_page()
            self._store_result(service.undo_turn(search, _parse_turn_number(number), page))

    def remove_chip(self, chip_id: str) -> None:
        with suppress(Turn.DoesNotExist):  # An earlier attempt may have deleted it.
            search, page = self._load_search("DELETE"), self._parse_page()
            self._store_result(service.remove_chip(search, chip_id, page))

    def render_sketch(self, number: str) -> None:
        search, page = self._load_search("POST"), self._parse_page()
        apply_throttle(self.request, "encoder", self.session_id)
        self._store_result(service.render_sketch(search, _parse_turn_number(number), page))

    def clear_preferences(self) -> None:
        authorize_request(self.request, "POST")
        preferences.clear_preferences(cookie.get_session_ids(self.request))

    def _personalize(self, search: service.Search) -> None:
        service.personalize_search(search, cookie.get_session_ids(self.request))

    def _load_search(self, method: str) -> service.Search:
        """Load the session, creating it if needed, with the access checks of HTTP `method`."""
        self.ensure_session()
        session_id = _parse_uuid(self.session_id)
        return service.load_search(session_id, authorize_request(self.request, method, session_id))

    def _parse_page(self) -> PageParams:
        query = {
            "sort": self.url["sort"] if self.url["sort"] in requests.SORT_ORDERS else "",
            "offset": self.offset_override or self.url["offset"],
            "kind": self.url["ask"] if self.url["ask"] in PROMPT_KINDS else "",
        }
        page = requests.StateQuerySerializer.parse_page(drop_empty_values(query))
        return replace(page, limit=self.result_count)

    def _store_result(self, result: SearchResult) -> SearchResult:
        self._result = result
        if result.session_id:  # Each turn has its own share ID.
            self.url = self.url.with_params(s=str(result.share_id))
        return result


def _parse_uuid(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError as error:
        raise Session.DoesNotExist from error


def _parse_turn_number(text: str) -> int:
    try:
        return int(text)
    except ValueError as error:
        raise Turn.DoesNotExist from error
