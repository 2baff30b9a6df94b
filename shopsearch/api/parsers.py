"""Parse request bodies with size and depth limits."""

from collections.abc import Mapping
from typing import IO, Any

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _
from rest_framework import parsers
from rest_framework.exceptions import ParseError
from rest_framework.request import Request

from shopsearch.conf import settings
from shopsearch.exceptions import InvalidRequestError

MAX_JSON_BYTES = 64 * 1024
MAX_JSON_DEPTH = 8


def check_content_length(request: Request) -> None:
    """Reject oversized bodies, and chunked ones, which Django would read as empty."""
    is_upload = request.content_type.lower().startswith("multipart/")
    max_bytes = settings.MAX_UPLOAD_BYTES if is_upload else MAX_JSON_BYTES
    length = str(request.META.get("CONTENT_LENGTH", ""))
    if not length and "HTTP_TRANSFER_ENCODING" in request.META:
        raise ParseError(_("Send the body with a Content-Length, not in chunks."))
    if length.isdecimal() and float(length) > max_bytes:
        message = _("It is larger than %(size)s.") % {"size": filesizeformat(max_bytes)}
        raise InvalidRequestError("image" if is_upload else None, message, "too_large")


class JsonObjectParser(parsers.JSONParser):
    strict = True

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        message = _("The JSON is nested more than %(depth)s deep.") % {"depth": MAX_JSON_DEPTH}
        try:
            body = super().parse(stream, media_type, parser_context)
        except RecursionError as error:
            raise ParseError(message) from error
        if not isinstance(body, dict):
            raise ParseError(_("The body must be a JSON object."))
        if _exceeds_depth(body, MAX_JSON_DEPTH):
            raise ParseError(message)
        return body


def _exceeds_depth(value: Any, max_depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return max_depth == 0 or any(_exceeds_depth(child, max_depth - 1) for child in children)
