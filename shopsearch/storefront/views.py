"""The search page, and the action view that receives all of its forms."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.encoding import iri_to_uri
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_POST, require_safe

from shopsearch.api.exception_handler import HttpError
from shopsearch.conf import settings
from shopsearch.sessions.types import Json
from shopsearch.storefront import cookie
from shopsearch.storefront.actions import apply_action, parse_action_form
from shopsearch.storefront.context import build_page_context, build_search_context, to_page_error
from shopsearch.storefront.controller import SearchController
from shopsearch.storefront.url_state import SearchUrl

PAGE_TEMPLATE = "shopsearch/search.html"
FRAGMENTS_TEMPLATE = "shopsearch/parts/update.html"
ERROR_TEMPLATE = "shopsearch/parts/notice.html"


@transaction.non_atomic_requests
@require_safe
@never_cache
@csrf_protect
def render_search_page(request: HttpRequest) -> HttpResponse:
    url = SearchUrl(request.get_full_path(), request.GET.get("index", ""))
    context = build_page_context(SearchController(request, url))
    response = _render_response(request, PAGE_TEMPLATE, context)
    if request.GET:
        response["X-Robots-Tag"] = "noindex"
    return response


@transaction.non_atomic_requests
@require_POST
@never_cache
@csrf_exempt
def handle_action(request: HttpRequest) -> HttpResponse:
    """Reject an oversized upload before the CSRF check, which reads the whole body."""
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and float(length) > settings.MAX_UPLOAD_BYTES:
        error = HttpError("too_large", _("That file is too large. Try a smaller picture."))
        return _render_response(request, ERROR_TEMPLATE, {"error": error})
    return _process_form(request)


@csrf_protect
def _process_form(request: HttpRequest) -> HttpResponse:
    """Respond to JavaScript with HTML fragments, and to a plain form with a redirect."""
    form = parse_action_form(request)
    count_text = form.get("shown", "")[:4]
    result_count = int(count_text) if count_text.isdecimal() else 0
    controller = SearchController(request, SearchUrl.from_action_request(request), result_count)
    is_ajax = "Shopsearch-Parts" in request.headers
    try:
        apply_action(controller, form)
        context = build_search_context(controller) if is_ajax else {}
    except Exception as exception:
        context = {"error": to_page_error(exception)}

    error = context.get("error")
    if is_ajax:
        template = ERROR_TEMPLATE if error else FRAGMENTS_TEMPLATE
        response = _render_response(request, template, context)
    elif error:
        context = build_page_context(controller, error) | {"submitted_text": form.get("text", "")}
        response = _render_response(request, PAGE_TEMPLATE, context)
    else:
        response = HttpResponseRedirect(controller.url.url, status=303)
    if controller.session_id:
        cookie.store_session_id(request, response, controller.url["s"], controller.session_id)
    response["Shopsearch-Address"] = iri_to_uri(controller.url.without_params("about").url)
    return response


def _render_response(request: HttpRequest, template: str, context: Json) -> HttpResponse:
    error = context.get("error")
    response = render(request, template, context, status=error.status if error else 200)
    if error and "Retry-After" in error.headers:
        response["Retry-After"] = error.headers["Retry-After"]
    return response
