"""Run drf-spectacular on this app's views only, ignoring the host's `SPECTACULAR_SETTINGS`."""

import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from django.urls import URLPattern, path
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.settings import SPECTACULAR_DEFAULTS, patched_settings
from drf_spectacular.utils import OpenApiResponse

from shopsearch.api.exception_handler import STATUS_BY_CODE
from shopsearch.api.schema.operations import OPERATIONS, ApiOperation
from shopsearch.api.serializers.responses import ErrorSerializer
from shopsearch.conf import settings

_SETTINGS = {
    **{
        name: value
        for name, value in SPECTACULAR_DEFAULTS.items()
        if not name.startswith("SERVE_") and name != "DEFAULT_GENERATOR_CLASS"
    },
    "TITLE": "shopsearch",
    "DESCRIPTION": "Find a product by words, a sketch, a photo, comparisons and picks.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SORT_OPERATIONS": False,
}
_lock = threading.Lock()  # drf-spectacular's settings are global.


class OperationSchema(AutoSchema):
    @property
    def operation(self) -> ApiOperation:
        return OPERATIONS[self.view.url_name, self.method]  # type: ignore[attr-defined]

    def get_operation_id(self) -> str:
        return self.operation.id

    def get_summary(self) -> str:
        return self.operation.summary

    def get_description(self) -> str:  # type: ignore[override]
        return ""

    def get_tags(self) -> list[str]:
        return ["sessions" if "sessions/" in self.path or "{" in self.path else "one_shot"]

    def get_override_parameters(self) -> list[Any]:
        return self.operation.parameters

    def get_request_serializer(self) -> Any:
        return self.operation.request_body

    def get_response_serializers(self) -> Any:
        statuses = {400, 413, 429, 503, *self.operation.error_statuses}
        statuses |= {404} if "{" in self.path else set()
        statuses |= {415} if self.operation.request_body else set()
        statuses |= {401, 403} if self._has_access_control() else set()
        errors = {
            status: OpenApiResponse(ErrorSerializer, _format_error_codes(status))
            for status in sorted(statuses)
        }
        return {**self.operation.responses, **errors}

    def get_auth(self) -> list[Any]:
        return super().get_auth() if self._has_access_control() else []

    def _has_access_control(self) -> bool:
        return bool(settings.AUTHENTICATION_CLASSES or settings.PERMISSION_CLASSES)


def generate_schema(endpoints: Sequence[URLPattern], prefix: str) -> dict[str, Any]:
    """Return the OpenAPI document for `endpoints`, which are mounted at the path `prefix`."""

    def attach_schema(endpoint: Any) -> Any:
        view = endpoint.callback.cls
        attributes = {"schema": OperationSchema(), "url_name": endpoint.name}
        route = f"{prefix.lstrip('/')}{endpoint.pattern}"
        return path(route, type(view)(view.__name__, (view,), attributes).as_view())

    with _lock, patched_settings(_SETTINGS):
        generator = SchemaGenerator(patterns=[attach_schema(endpoint) for endpoint in endpoints])
        schema = dict(generator.get_schema(public=True))
    created_response = schema["paths"][f"{prefix}sessions/"]["post"]["responses"]["201"]
    created_response["links"] = dict(_iter_links(schema["paths"]))
    return schema


def _iter_links(paths: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield an OpenAPI link for each operation whose only path parameter is `id` or `share`."""
    for route, operations in paths.items():
        if (names := re.findall(r"{(\w+)}", route)) in (["id"], ["share"]):
            for id in (operation["operationId"] for operation in operations.values()):
                parameters = {names[0]: f"$response.body#/{names[0]}"}
                yield id, {"operationId": id, "parameters": parameters}


def _format_error_codes(status: int) -> str:
    return ", ".join(f"`{code}`" for code in STATUS_BY_CODE if STATUS_BY_CODE[code] == status)
