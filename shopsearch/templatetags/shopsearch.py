"""Tags for a shop's own pages."""

from collections.abc import Mapping, Sequence

from django import template
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model
from django.http import HttpRequest
from django.middleware.csp import get_nonce
from django.template import Context, RequestContext
from django.templatetags.static import static
from django.urls import reverse

from shopsearch.api.access import authorize_request
from shopsearch.api.exception_handler import to_http_error
from shopsearch.api.search_inputs import parse_similar_search
from shopsearch.api.serializers.requests import PageQuerySerializer
from shopsearch.index import get_index
from shopsearch.sessions.presentation.state import serialize_page
from shopsearch.sessions.service import find_similar
from shopsearch.sessions.types import Json
from shopsearch.storefront.context import build_page_context
from shopsearch.storefront.controller import SearchController
from shopsearch.storefront.url_state import SearchUrl, build_url, drop_empty_values

register = template.Library()

STYLESHEETS = ("base", "box", "prompt", "results", "dialogs", "filters", "image-input", "layout")


@register.inclusion_tag("shopsearch/assets.html", takes_context=True)
def shopsearch_assets(context: Context, nonce: object = None) -> Json:
    """Render the stylesheet and script elements. `nonce` defaults to the request's CSP nonce."""
    # A lazy nonce is falsy until `str` generates it.
    candidates = (nonce, get_nonce(getattr(context, "request", HttpRequest())))
    return {
        "nonce": next(filter(None, (str(value) for value in candidates if value is not None)), ""),
        "stylesheet_urls": [static(f"shopsearch/styles/{name}.css") for name in STYLESHEETS],
        "script_url": static("shopsearch/main.js"),
    }


@register.inclusion_tag("shopsearch/box.html")
def shopsearch_box(index: str = "", action: str = "") -> Json:
    """Render a search box that submits to `action`, by default the search page."""
    action = action or reverse("shopsearch:search")
    return {"index": index, "action": action, "url": build_url(action, index=index)}


@register.inclusion_tag("shopsearch/embedded.html", takes_context=True)
def shopsearch_search(
    context: Context, index: str = "", facets: Mapping[str, str | Sequence[str]] | None = None
) -> Json:
    """Render the full search, with `facets` as its initial filter."""
    request = _get_request(context)
    preset = {
        name: [values] if isinstance(values, str) else list(map(str, values))
        for name, values in (facets or {}).items()
    }
    url = SearchUrl(request.get_full_path(), index, preset)
    return build_page_context(SearchController(request, url))


@register.inclusion_tag("shopsearch/similar.html", takes_context=True)
def shopsearch_similar(
    context: Context, product: Model | str, index: str = "", limit: int = 8, action: str = ""
) -> Json:
    """Render products similar to `product`, and a link that starts a search from it."""
    id = get_index(index or None).get_id(product) if isinstance(product, Model) else str(product)
    request, products = _get_request(context), []
    query = drop_empty_values({"product": id, "index": index, "limit": limit})
    try:
        inputs = parse_similar_search(authorize_request(request, "GET"), query)
        result = find_similar(*inputs, PageQuerySerializer.parse_page(query))
        products = serialize_page(result)["results"]
    except Exception as exception:
        # Only an unexpected exception is re-raised: an unindexed product's page must still render.
        to_http_error(exception)
    search_url = SearchUrl(shopsearch_box(index, action)["url"]).with_params(like=id).url
    return {"products": products, "search_url": search_url}


def _get_request(context: Context) -> HttpRequest:
    if not isinstance(context, RequestContext):
        raise ImproperlyConfigured("shopsearch template tags require a RequestContext.")
    return context.request
