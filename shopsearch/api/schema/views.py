"""Serve the OpenAPI schema, and Swagger UI from its Python package instead of static files."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from django.http import Http404, HttpResponse
from django.middleware.csp import ContentSecurityPolicyMiddleware
from django.urls import URLPattern
from django.utils.csp import CSP
from django.utils.decorators import decorator_from_middleware, method_decorator
from django.views.decorators.csp import csp_override
from drf_spectacular import renderers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from shopsearch.api.schema.generator import generate_schema
from shopsearch.api.throttling import apply_throttle
from shopsearch.api.views.base import BaseApiView

_DOCS_HTML = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>shopsearch API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="swagger-ui.css">
<div id="docs"></div>
<script src="swagger-ui-bundle.js"></script>
<script src="start.js"></script>
</html>"""
_INIT_JS = 'SwaggerUIBundle({url: "../schema/?format=json", dom_id: "#docs", validatorUrl: null});'
_DOCS_CSP: dict[str, list[str]] = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
}
_SIDECAR = "drf_spectacular_sidecar"
_ASSET_TYPES = {"swagger-ui.css": "text/css", "swagger-ui-bundle.js": "text/javascript"}


class SchemaFormatNegotiation(DefaultContentNegotiation):
    """Select JSON for `?format=json` or any JSON type in `Accept`, otherwise YAML."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        requested_format = request.query_params.get("format") or request.headers.get("Accept", "")
        renderer = renderers["json" in requested_format]
        return renderer, renderer.media_type


class SchemaView(BaseApiView):
    renderer_classes = (renderers.OpenApiYamlRenderer, renderers.OpenApiJsonRenderer2)
    content_negotiation_class = SchemaFormatNegotiation
    endpoints: Sequence[URLPattern] = ()

    def get(self, request: Request) -> Response:
        apply_throttle(self.http_request, "encoder")  # Generation costs as much CPU as encoding.
        schema = generate_schema(self.endpoints, request.path.removesuffix("schema/"))
        return Response({**schema, "servers": [{"url": request.build_absolute_uri("/")[:-1]}]})


class DocsView(BaseApiView):
    # The middleware is applied here too, since the host project may not have installed it.
    @method_decorator(decorator_from_middleware(ContentSecurityPolicyMiddleware))
    @method_decorator(csp_override(_DOCS_CSP))
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(_DOCS_HTML)


class DocsAssetView(BaseApiView):
    def get(self, request: Request, name: str) -> HttpResponse:
        if name == "start.js":
            return HttpResponse(_INIT_JS, "text/javascript")
        if name not in _ASSET_TYPES:
            raise Http404
        file = files(_SIDECAR) / f"static/{_SIDECAR}/swagger-ui-dist/{name}"
        content_type = f"{_ASSET_TYPES[name]}; charset=utf-8"
        headers = {"Cache-Control": "private, max-age=86400"}
        return HttpResponse(file.read_bytes(), content_type, headers=headers)
