"""Map exceptions to HTTP errors, for the API and the search page."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from django import db
from django.core import exceptions as django_exceptions
from django.http import Http404
from django.utils.translation import gettext as _
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.settings import api_settings

from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.exceptions import IndexNotReadyError, InvalidRequestError
from shopsearch.models import Session, Turn

logger = logging.getLogger(__name__)

STATUS_BY_CODE = {
    "invalid": 400,
    "malformed": 400,
    "image_unreadable": 400,
    "image_too_large": 400,
    "image_blank": 400,
    "too_many_turns": 400,
    "prompt_unavailable": 400,
    "not_authenticated": 401,
    "permission_denied": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "idempotency_conflict": 409,
    "too_large": 413,
    "unsupported_media_type": 415,
    "throttled": 429,
    "not_ready": 503,
}
_CODE_BY_STATUS = {status: code for code, status in reversed(STATUS_BY_CODE.items())}
RETRY_SECONDS = 10


@dataclass(frozen=True)
class HttpError:
    code: str
    message: str  # Without field names.
    field_errors: dict[str, list[str]] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def status(self) -> int:
        return STATUS_BY_CODE[self.code]

    @property
    def is_transient(self) -> bool:
        return self.status == 429 or self.status >= 500


def build_error_response(exception: Exception, context: Mapping[str, Any]) -> Response:
    """The DRF exception handler. Every error body is `{"code", "message", "fields"}`."""
    error = to_http_error(exception)
    summary = " ".join(f"{name}: {' '.join(texts)}" for name, texts in error.field_errors.items())
    body = {"code": error.code, "message": summary or error.message, "fields": error.field_errors}
    return Response(body, error.status, headers=error.headers)


def to_http_error(exception: Exception) -> HttpError:
    """Convert an expected `exception`. Re-raise any other, so that Django responds with 500."""
    match exception:
        case InvalidRequestError(field=name, message=message):
            return HttpError(exception.code, message, {name: [message]} if name else {})
        case exceptions.ValidationError():
            return _convert_validation_error(exception.detail)
        case exceptions.ParseError():
            return HttpError("malformed", str(exception.detail))
        case exceptions.APIException():
            return _convert_api_exception(exception)
        case Session.DoesNotExist():
            return HttpError("not_found", _("That search no longer exists."))
        case Turn.DoesNotExist() | Http404():
            return HttpError("not_found", _("Not found."))
        case django_exceptions.PermissionDenied():
            return _convert_api_exception(exceptions.PermissionDenied())
        case django_exceptions.RequestDataTooBig():
            return HttpError("too_large", _("The request is too large."))
        case django_exceptions.TooManyFieldsSent() | django_exceptions.TooManyFilesSent():
            return HttpError("malformed", _("The request has too many fields."))
        case django_exceptions.BadRequest():
            return HttpError("malformed", str(exception))
        case (
            IndexNotReadyError()
            | EncoderUnavailable()
            | db.OperationalError()
            | db.InterfaceError()
            | OSError()
        ):
            logger.error("Search request failed: %s: %s", type(exception).__name__, exception)
            message = _("Search is not ready. Please try again shortly.")
            return HttpError("not_ready", message, headers={"Retry-After": str(RETRY_SECONDS)})
    raise exception


def _convert_validation_error(detail: Any) -> HttpError:
    details = detail if isinstance(detail, dict) else {api_settings.NON_FIELD_ERRORS_KEY: detail}
    errors = {name: list(dict.fromkeys(_iter_messages(item))) for name, item in details.items()}
    non_field_errors = errors.pop(api_settings.NON_FIELD_ERRORS_KEY, [])
    return HttpError("invalid", " ".join(_iter_messages(errors or non_field_errors)), errors)


def _iter_messages(detail: Any) -> Iterator[str]:
    if isinstance(detail, str):
        yield str(detail)
    else:
        for child in detail.values() if isinstance(detail, dict) else detail:
            yield from _iter_messages(child)


def _convert_api_exception(exception: exceptions.APIException) -> HttpError:
    code = _CODE_BY_STATUS.get(exception.status_code, "permission_denied")
    headers = {}
    if challenge := getattr(exception, "auth_header", None):
        headers["WWW-Authenticate"] = challenge
    if wait_seconds := getattr(exception, "wait", None):
        headers["Retry-After"] = str(wait_seconds)
    return HttpError(code, " ".join(_iter_messages(exception.detail)), headers=headers)
