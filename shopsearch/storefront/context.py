"""Build the template context: the API's `State` object and values derived from it."""

import secrets

from django.utils.translation import gettext as _

from shopsearch.api.exception_handler import HttpError, to_http_error
from shopsearch.core.dialogue import PROMPT_KINDS
from shopsearch.core.ranking.results import PAGE_SIZE
from shopsearch.sessions.presentation.state import serialize_state
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS
from shopsearch.sessions.types import Json
from shopsearch.storefront.controller import SearchController
from shopsearch.storefront.facets import build_facet_fields
from shopsearch.storefront.url_state import PROMPTS_HIDDEN


def build_page_context(controller: SearchController, error: HttpError | None = None) -> Json:
    """Return the context of a full page. An invalid or expired URL gets a new search."""
    try:
        return build_search_context(controller) | {"error": error}
    except Exception as exception:
        search_error = to_page_error(exception)
    error, new_url = error or search_error, controller.url.reset_search()
    if search_error.status in (400, 404) and controller.url != new_url:
        return build_page_context(SearchController(controller.request, new_url), error)
    return _build_form_context(controller) | {"error": error}


def to_page_error(exception: Exception) -> HttpError:
    error = to_http_error(exception)
    if error.status == 404:
        return HttpError(error.code, _("That search has expired. Here is a new one."))
    return error


def build_search_context(controller: SearchController) -> Json:
    result = controller.get_result()
    state, url = serialize_state(result), controller.url
    prompt = None if url["ask"] == PROMPTS_HIDDEN else state["prompt"]
    prompt_kinds = [kind for kind in reversed(PROMPT_KINDS) if kind in state["prompts"]]
    attributes = {attribute["key"]: attribute for attribute in state["attributes"]}
    last_turn: Json = next((turn for turn in state["turns"][::-1] if turn["kind"] != "view"), {})
    sketch_ids = [chip["turn"] for chip in state["chips"] if chip["kind"] == "sketch"]
    found_id = last_turn["product"] if last_turn.get("kind") == "found" else None
    found_explanation = controller.explain_product(found_id)
    offset = int(url["offset"]) if url["offset"].isdecimal() else 0
    previous_offset, next_offset = max(offset - PAGE_SIZE, 0), result.next_offset
    shown_count, related_offset = next_offset or result.total_count, result.related_offset
    next_url = next_offset and url.with_params(offset=str(next_offset), about="").url
    return _build_form_context(controller) | {
        # The session ID is secret, and the host may cache the page that embeds the search.
        "state": state | {"id": None, "next": next_url},
        "has_session": bool(controller.session_id),
        "is_personalized": result.state.context.is_personalized,
        "prompt": prompt,
        "attribute": prompt and attributes.get(prompt.get("attribute")),
        "prompt_tabs": [PROMPT_PRESENTERS[kind] for kind in prompt_kinds],
        "last_turn": last_turn,
        "sketch_turn": next((turn for turn in state["turns"] if turn["id"] in sketch_ids), None),
        "found_product": found_explanation and found_explanation["product"],
        "why": controller.explain_product(url["about"]),
        "facets": build_facet_fields(result.state.context.index, state),
        "filter_count": sum(chip["kind"] == "filter" for chip in state["chips"]),
        "shown_count": shown_count,
        "total_count": result.total_count,
        "paging_count": result.count if shown_count <= result.count else result.total_count,
        "related_index": None if related_offset is None else related_offset - result.page.offset,
        "next_offset": next_offset and str(next_offset),  # A template would localize an int.
        "next_url": next_url,
        "previous_url": offset and url.with_params(offset=str(previous_offset), about="").url,
    }


def _build_form_context(controller: SearchController) -> Json:
    return {"page_url": controller.url, "idempotency_key": secrets.token_urlsafe(12)}
