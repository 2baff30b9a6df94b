"""Store recent session IDs in an HttpOnly cookie, so that no URL, page or script contains them."""

import re
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.urls.converters import UUIDConverter

from shopsearch.conf import settings
from shopsearch.models import Share
from shopsearch.sessions import SESSION_COOKIE

# An evicted session still opens from its share link, as a copy.
MAX_SESSIONS = 8


def get_session_id(request: HttpRequest, share_id: str) -> str:
    """Return the ID of the session in the cookie that `share_id` belongs to, or ""."""
    prefix = share_id[: Share.PREFIX_LENGTH]
    pairs = _parse_cookie(request).items()
    return next((id for share, id in pairs if share[: Share.PREFIX_LENGTH] == prefix), "")


def get_session_ids(request: HttpRequest) -> list[str]:
    """Return the cookie's well-formed session IDs."""
    return [id for id in _parse_cookie(request).values() if re.fullmatch(UUIDConverter.regex, id)]


def store_session_id(
    request: HttpRequest, response: HttpResponse, share_id: str, session_id: str
) -> None:
    others = [pair for pair in _parse_cookie(request).items() if pair[1] != session_id]
    response.set_cookie(
        SESSION_COOKIE,
        "|".join(f"{id}.{share}" for share, id in [(share_id, session_id), *others][:MAX_SESSIONS]),
        max_age=timedelta(days=settings.SESSION_DAYS),
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )


def _parse_cookie(request: HttpRequest) -> dict[str, str]:
    """Return session IDs by share ID, the most recently used first."""
    pairs = (entry.partition(".") for entry in request.COOKIES.get(SESSION_COOKIE, "").split("|"))
    return {share_id: session_id for session_id, _, share_id in pairs if share_id}
