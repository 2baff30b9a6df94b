"""Product cards, autocomplete and images for the admin, regardless of visibility or scope."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.cache import patch_cache_control
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from shopsearch.diagnostics.product_lookup import find_product_ids
from shopsearch.images.thumbnails import WIDTHS, build_thumbnail_response, get_thumbnail
from shopsearch.index import ProductIndex, find_index
from shopsearch.presentation import get_primary_image, get_title

MAX_TERM_LENGTH = 200
_MAX_CHOICES, _MAX_CANDIDATES = 30, 150
_AUTOCOMPLETE_PERMISSIONS = ("add_rule", "change_rule", "view_preview", "add_concepttopic")
_IMAGE_PERMISSIONS = (
    *_AUTOCOMPLETE_PERMISSIONS,
    "view_rule",
    "view_pastsearch",
    "teach",
    "view_attributetopic",
    "change_attributetopic",
    "view_concepttopic",
    "change_concepttopic",
)


class ProductCard(NamedTuple):
    id: str
    title: str
    image: str | None = None
    exists: bool = True


def load_cards(index: ProductIndex | None, ids: Iterable[str]) -> dict[str, ProductCard]:
    """Return a card for each of `ids`, with a placeholder for a deleted product."""
    cards = {id_: ProductCard(id_, _("Deleted product"), exists=False) for id_ in ids}
    if index:
        for product_id, product in index.get_existing_products(cards).items():
            cards[product_id] = build_card(index, product_id, product)
    return cards


def build_card(index: ProductIndex, product_id: str, product: Any) -> ProductCard:
    query = urlencode({"index": index.name, "id": product_id})
    has_image = get_primary_image(index, product)
    image_url = f"{reverse('admin:shopsearch_product_photo')}?{query}" if has_image else None
    return ProductCard(product_id, get_title(index, product), image_url)


@require_safe
def autocomplete_view(request: HttpRequest) -> JsonResponse:
    index = _get_authorized_index(request, _AUTOCOMPLETE_PERMISSIONS)
    term = request.GET.get("term", "").replace("\0", "").strip()[:MAX_TERM_LENGTH]
    ids = find_product_ids(index, term, _MAX_CANDIDATES)
    cards = [card for card in load_cards(index, ids).values() if card.exists]
    # The inverted index also holds category terms, so title matches are sorted first here.
    words = term.casefold().split()
    cards.sort(key=lambda c: (c.id != term, not all(w in c.title.casefold() for w in words)))
    choices = [{"id": card.id, "text": card.title, "image": card.image} for card in cards]
    return JsonResponse({"results": choices[:_MAX_CHOICES]})


@require_safe
def image_view(request: HttpRequest) -> HttpResponse:
    index = _get_authorized_index(request, _IMAGE_PERMISSIONS)
    product_id = request.GET.get("id", "")
    product = index.get_existing_products([product_id]).get(product_id)
    image_file = get_primary_image(index, product) if product else None
    if not image_file:
        raise Http404(f"Product {product_id!r} does not exist or has no image.")
    width = WIDTHS[-1 if "large" in request.GET else 0]
    response = build_thumbnail_response(get_thumbnail(index, image_file, width))
    patch_cache_control(response, private=True, max_age=300)
    return response


def _get_authorized_index(request: HttpRequest, permissions: Iterable[str]) -> ProductIndex:
    if not any(request.user.has_perm(f"shopsearch.{name}") for name in permissions):
        raise PermissionDenied
    if index := find_index(index_name := request.GET.get("index", "")):
        return index
    raise Http404(f"Index {index_name!r} is not registered.")
