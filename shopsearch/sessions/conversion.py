"""Record that a search led to a purchase."""

import logging
from typing import Any
from uuid import UUID

from django.db import router, transaction
from django.http import HttpRequest

from shopsearch.conf import settings
from shopsearch.models import Session, Turn
from shopsearch.sessions.repository import append_turns, get_session_index, initialize_turn

logger = logging.getLogger(__name__)

SESSION_COOKIE = "shopsearch"
SESSION_HEADER = "Shopsearch-Session"


def record_found(request: HttpRequest, product: Any) -> bool:
    """Add a `found` turn for `product` (an instance or ID) to the user's latest search.

    Return whether the search now has that turn. It loads no snapshot or encoder and never raises.
    """
    cookie_session_id = request.COOKIES.get(SESSION_COOKIE, "").partition(".")[0]
    try:
        session_id = UUID(request.headers.get(SESSION_HEADER) or cookie_session_id)
    except ValueError:
        return False
    try:
        # The savepoint keeps the caller's transaction usable after a database error.
        with transaction.atomic(router.db_for_write(Session)):
            return _add_found_turn(session_id, request, product)
    except Session.DoesNotExist:
        return False
    except Exception:
        logger.exception("record_found could not add a turn.")
        return False


def _add_found_turn(session_id: UUID, request: HttpRequest, product: Any) -> bool:
    session = Session.objects.active().select_for_update().get(pk=session_id)
    index = get_session_index(session, request)
    product_id = index.get_id(product) if isinstance(product, index.model) else product
    if not isinstance(product_id, str | int | UUID):
        return False
    if not index.get_visible_products([str(product_id)], session.scope):
        return False
    turn_input = {"product": str(product_id)}
    if turn_input in session.turns.filter(kind="found").values_list("input", flat=True):
        return True
    no_match_flags = list(session.turns.values_list("has_no_match", flat=True))
    if len(no_match_flags) >= settings.MAX_TURNS:
        return False
    turn = Turn(kind="found", input=turn_input, has_no_match=any(no_match_flags[-1:]))
    initialize_turn(turn, session, is_saved=True)
    return append_turns(session, [turn])
