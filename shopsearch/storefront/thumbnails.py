"""The thumbnail view."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control
from django.utils.http import urlsafe_base64_decode
from django.views.decorators.http import require_safe
from rest_framework.exceptions import APIException, Throttled
from rest_framework.request import Request

from shopsearch import presentation
from shopsearch.api.access import AccessControlledView
from shopsearch.api.throttling import apply_throttle
from shopsearch.conf import settings
from shopsearch.images import thumbnails
from shopsearch.index import find_index


@transaction.non_atomic_requests
@require_safe
def serve_thumbnail(
    request: HttpRequest, index_name: str, token: str, version: str
) -> HttpResponse:
    """Serve a visible product's image. With `PERMISSION_CLASSES`, `version` must be signed."""
    index = find_index(index_name)
    try:
        product_id = urlsafe_base64_decode(token).decode()
        width = int(request.GET.get("width", thumbnails.DEFAULT_WIDTH))
    except ValueError as error:
        raise Http404("Malformed product token or width.") from error
    if index is None or width not in thumbnails.WIDTHS:
        raise Http404("Unknown index or unsupported width.")

    # Only expensive requests are counted, so that a cached thumbnail costs no database write.
    count_request = cache(lambda: apply_throttle(request, "thumbnails"))
    is_restricted = bool(settings.PERMISSION_CLASSES)
    try:
        _authenticate_request(request, count_request)
        products = presentation.load_products(index, [product_id], index.get_scope(request))
        product = products.get(product_id)
        image_file = presentation.get_primary_image(index, product) if product else None
        if not image_file or (
            is_restricted and not thumbnails.is_signature_valid(version, image_file)
        ):
            raise Http404("Image not found.")
        thumbnail = thumbnails.get_thumbnail(index, image_file, width, count_request)
    except Throttled as error:
        headers = {"Retry-After": str(error.wait), "Cache-Control": "no-store"}  # type: ignore[attr-defined]
        return HttpResponse(str(error.detail), "text/plain; charset=utf-8", 429, headers=headers)
    response = thumbnails.build_thumbnail_response(thumbnail)
    is_current = version == thumbnail.version
    max_age = thumbnails.MAX_AGE_SECONDS if is_current else thumbnails.UNVERSIONED_MAX_AGE_SECONDS
    # A shared cache cannot distinguish users or scopes.
    directive = "private" if is_restricted or len(index.get_scopes()) > 1 else "public"
    patch_cache_control(response, max_age=max_age, **{directive: True})
    return response


def _authenticate_request(request: HttpRequest, count_request: Callable[[], None]) -> None:
    """Set `request.user` as the API does, since `get_scope` may read it."""
    if authenticators := AccessControlledView().get_authenticators():
        if "Authorization" in request.headers:  # Checking credentials may hash a password.
            count_request()
        with suppress(APIException):
            Request(request, authenticators=authenticators).user  # noqa: B018
