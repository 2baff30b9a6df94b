"""The base API view, which is independent of the host's `REST_FRAMEWORK` defaults."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.db import connections, transaction
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.utils.functional import lazy
from django.utils.http import urlencode
from rest_framework.metadata import SimpleMetadata
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from shopsearch.api.access import AccessControlledView
from shopsearch.api.exception_handler import build_error_response
from shopsearch.api.parsers import JsonObjectParser, check_content_length
from shopsearch.conf import settings
from shopsearch.sessions.ranking import SearchResult
from shopsearch.sessions.types import Json, UrlBuilder


class JsonOnlyNegotiation(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class BaseApiView(AccessControlledView):
    parser_classes = (JsonObjectParser, MultiPartParser, FormParser)
    renderer_classes: Any = (JSONRenderer,)
    content_negotiation_class: Any = JsonOnlyNegotiation
    metadata_class: Any = SimpleMetadata
    versioning_class = None
    schema: Any = None  # Excludes these views from the host's own OpenAPI schema.

    @classmethod
    def as_view(cls, **options: Any) -> Any:
        """Disable `ATOMIC_REQUESTS`, which would hold SQLite's write lock during encoding."""
        view: Any = super().as_view(**options)
        # DRF exempts its views from `LoginRequiredMiddleware`. That is safe only where
        # `PERMISSION_CLASSES` control access instead, as token clients need.
        view.login_required = lazy(lambda: not settings.PERMISSION_CLASSES, bool)()
        for alias in connections:
            view = transaction.non_atomic_requests(alias)(view)
        return view

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        # `LocaleMiddleware`, if installed, has activated a language and set `LANGUAGE_CODE`.
        use_header = "Accept-Language" in request.headers and not hasattr(request, "LANGUAGE_CODE")
        language = translation.get_language_from_request(request) if use_header else None
        with translation.override(language) if language else nullcontext():
            response = super().dispatch(request, *args, **kwargs)
        response.setdefault("Content-Language", language or translation.get_language() or "en")
        response.setdefault("Cache-Control", "private, no-store")
        patch_vary_headers(response, ["Accept-Language"])
        return response

    def get_exception_handler(self) -> Callable[..., Response]:
        return build_error_response

    def authenticate_request(self, request: Request) -> None:
        check_content_length(request)  # A CSRF check during authentication reads the body.
        super().authenticate_request(request)

    @property
    def http_request(self) -> HttpRequest:
        return self.request._request

    def build_paged_response(
        self,
        serialize: Callable[[SearchResult, UrlBuilder], Json],
        result: SearchResult,
        next_path: str | None,
        status: int = 200,
    ) -> Response:
        """Serialize `result` and add `next`, the URL of the following page under `next_path`."""
        request, next_url = self.http_request, None
        if next_path and result.next_offset is not None:
            query: Json = dict(request.GET.lists()) if next_path == request.path else {}
            page = result.page
            query |= {"offset": result.next_offset, "limit": page.limit, "sort": page.sort}
            next_url = request.build_absolute_uri(f"{next_path}?{urlencode(query, doseq=True)}")
        return Response({**serialize(result, request.build_absolute_uri), "next": next_url}, status)


class NotFoundView(BaseApiView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise Http404
