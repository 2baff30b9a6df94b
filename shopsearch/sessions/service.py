"""The operations on a search, for the API, the storefront and the admin. See `run_search`."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from uuid import UUID

from django.core.files import File
from django.db import router, transaction
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from PIL import Image

from shopsearch.conf import settings
from shopsearch.core.ranking.results import PAGE_SIZE, get_ranked_ids
from shopsearch.exceptions import InvalidRequestError
from shopsearch.index import ProductIndex, get_index
from shopsearch.models import Session, Turn
from shopsearch.retention import delete_expired_if_due
from shopsearch.sessions import repository, shares
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.filters import serialize_filter
from shopsearch.sessions.preferences import infer_preferences
from shopsearch.sessions.presentation.chips import find_chip_turn, find_filter_part
from shopsearch.sessions.ranking import (
    SearchResult,
    SearchState,
    build_search_context,
    build_search_state,
    rank_products,
)
from shopsearch.sessions.turn_types import TURN_TYPES
from shopsearch.sessions.turn_types.sketch import SketchTurnType
from shopsearch.sessions.types import PageParams, TurnInput
from shopsearch.sessions.uploads import store_turn_image
from shopsearch.sessions.visibility import VisibleProducts

FIRST_PAGE = PageParams()

type PendingTurn = tuple[Turn, Image.Image | None]  # An unsaved turn and its uploaded image.


@dataclass
class Search:
    """A session and its turns, for the duration of one request."""

    index: ProductIndex
    session: Session
    turns: list[Turn] = field(default_factory=list)
    is_saved: bool = False  # Whether changes are written to the database.
    share_id: UUID | None = None  # Of the link that the search was loaded from.
    _products: VisibleProducts | None = None

    @property
    def is_shared(self) -> bool:
        return self.share_id is not None

    @property
    def prompt_kinds(self) -> list[str]:
        return [kind for kind in settings.PROMPTS if kind in self.session.prompt_types]

    def load_products(self) -> VisibleProducts:
        self._products = self._products or VisibleProducts(self.index, self.session.scope)
        return self._products

    def build_context(self, turns: Sequence[Turn]) -> SearchContext:
        return build_search_context(
            self.load_products(),
            turns,
            is_shared=self.is_shared,
            preferences=self.session.preferences,
        )

    def get_turn(self, number: int) -> Turn:
        for turn in self.turns:
            if turn.number == number:
                return turn
        raise Turn.DoesNotExist

    def reload(self) -> None:
        self.session.refresh_from_db()
        self.turns = list(self.session.turns.all())


def create_search(
    index: ProductIndex, scope: str = "", prompt_kinds: Sequence[str] | None = None
) -> Search:
    """Return an empty, unsaved search."""
    prompt_types = list(settings.PROMPTS if prompt_kinds is None else prompt_kinds)
    return Search(index, Session(index=index.name, scope=scope, prompt_types=prompt_types))


def load_search(session_id: UUID | str, request: HttpRequest) -> Search:
    session = Session.objects.active().get(pk=session_id)
    index = repository.get_session_index(session, request)
    return Search(index, session, list(session.turns.all()), is_saved=True)


def load_shared_search(share_id: UUID | str, request: HttpRequest) -> Search:
    """Load the search as it was when the link `share_id` was issued."""
    share, turns = shares.load_share(share_id)
    index = repository.get_session_index(share.session, request)
    return Search(index, share.session, turns, share_id=share.id)


def load_search_for_replay(session: Session) -> Search:
    """Load a search for staff, without a scope check."""
    return Search(get_index(session.index), session, list(session.turns.all()))


def copy_search(
    search: Search, turn_count: int | None = None, prompt_kinds: Sequence[str] | None = None
) -> Search:
    """Return an unsaved search with copies of the first `turn_count` turns."""
    prompt_kinds = search.session.prompt_types if prompt_kinds is None else prompt_kinds
    copy = create_search(search.index, search.session.scope, prompt_kinds)
    copy.turns = [shares.copy_turn(turn, copy.session) for turn in search.turns[:turn_count]]
    copy.session.last_turn_number = max((turn.number for turn in search.turns), default=0)
    return copy


def personalize_search(search: Search, earlier_session_ids: Collection[str]) -> None:
    """Set the preferences of an unsaved `search` from its user's earlier sessions."""
    catalog, session = search.load_products().catalog, search.session
    session.preferences = infer_preferences(
        search.index, catalog, session.scope, earlier_session_ids
    )


def run_search(
    search: Search,
    new_turns: Sequence[TurnInput] = (),
    page: PageParams = FIRST_PAGE,
    *,
    save: bool = False,
) -> SearchResult:
    """Validate `new_turns`, encode, rank, and save. `save` stores a search that is unsaved."""
    should_create = save and not search.is_saved
    pending_turns = _validate_turns(search, new_turns)
    while True:
        turns = [*search.turns, *(turn for turn, _image in pending_turns)]
        state = _encode_turns(search.build_context(turns))
        if turns and (pending_turns or should_create):
            turns[-1].has_no_match = state.has_no_results
        result = rank_products(state, page, search.prompt_kinds)
        if _save_turns(search, pending_turns, should_create=should_create):
            return _save_result(search, result)
        search.reload()  # A concurrent request added a turn first.
        pending_turns = [pair for pair in pending_turns if _check_new_turn(search.turns, pair[0])]
        for offset, (turn, _image) in enumerate(pending_turns, 1):
            turn.number = search.session.last_turn_number + offset


def build_state(search: Search, turn_count: int | None = None) -> SearchState:
    """Return the state after the first `turn_count` turns (default: all), without ranking."""
    return _encode_turns(search.build_context(search.turns[:turn_count]))


def get_results_page(search: Search, page: PageParams) -> SearchResult:
    return rank_products(build_state(search), page)


def find_similar(
    search: Search,
    product_id: str,
    new_turns: Sequence[TurnInput] = (),
    page: PageParams = FIRST_PAGE,
) -> SearchResult:
    """Rank by similarity to `product_id`, excluding its own variants. Nothing is saved."""
    like = TurnInput("like", {"product": product_id})
    turns = [turn for turn, _image in _validate_turns(search, [*new_turns, like])]
    context = search.build_context([*search.turns, *turns])
    hidden_ids = context.hidden_ids.union(context.catalog.get_variant_ids(product_id))
    return rank_products(_encode_turns(replace(context, hidden_ids=hidden_ids)), page)


def request_prompt(search: Search, kind: str | None = None) -> SearchResult:
    page = PageParams(limit=0, prompt_kind=kind)
    result = rank_products(build_state(search), page, search.prompt_kinds)
    if not result.prompt or kind not in (None, result.prompt["kind"]):
        raise InvalidRequestError("kind", _("That cannot be asked here."), "prompt_unavailable")
    if search.is_saved:
        repository.save_current_prompt(search.session, result.prompt)
    return result


def undo_turn(search: Search, number: int, page: PageParams = FIRST_PAGE) -> SearchResult:
    return _delete_turns(search, [search.get_turn(number)], page)


def remove_chip(search: Search, chip_id: str, page: PageParams = FIRST_PAGE) -> SearchResult:
    context = search.build_context(search.turns)
    if part := find_filter_part(context, chip_id):
        filter_turn = TurnInput("filter", serialize_filter(part.build_remainder()))
        return run_search(search, [filter_turn], page)
    turn = find_chip_turn(context, chip_id)
    turn_type = TURN_TYPES[turn.kind]
    if (remaining_input := turn_type.get_input_without_chip(turn)) is not None:
        with _edit_turn(search, turn) as row:
            row.update(input=remaining_input, revision=F("revision") + 1)
        search.reload()
        return run_search(search, page=page)
    if turn_type.replaces_previous:  # Otherwise the replaced turns would become active again.
        return _delete_turns(search, [t for t in search.turns if t.kind == turn.kind], page)
    return _delete_turns(search, [turn], page)


def render_sketch(search: Search, number: int, page: PageParams = FIRST_PAGE) -> SearchResult:
    turn = search.get_turn(number)
    if not isinstance(turn_type := TURN_TYPES[turn.kind], SketchTurnType):
        raise InvalidRequestError("turn", _("Only a drawing can be turned into a picture."))
    turn_type.render_image(turn, search.build_context(search.turns))
    search.reload()
    return run_search(search, page=page)


def delete_search(search: Search) -> None:
    repository.delete_session(search.session)


def _validate_turns(search: Search, new_turns: Sequence[TurnInput]) -> list[PendingTurn]:
    """Build an unsaved turn for each of `new_turns` that is not an idempotent retry."""
    turns = search.turns
    pending_turns: list[PendingTurn] = []
    for new_turn in new_turns:
        turn = Turn(kind=new_turn.kind, idempotency_key=new_turn.idempotency_key or None)
        turn.fingerprint = _compute_fingerprint(new_turn) if turn.idempotency_key else ""
        if not _check_new_turn(turns, turn):
            continue
        repository.initialize_turn(turn, search.session, is_saved=search.is_saved)
        turn.seen_ids = list(dict.fromkeys(new_turn.seen_ids))
        turn.number += len(pending_turns)
        context, turn_type = search.build_context(turns), TURN_TYPES[turn.kind]
        get_reference_ids = cache(partial(_get_reference_ids, context))
        try:
            turn_type.validate(turn, new_turn.data, context, get_reference_ids)
            pending_turns.append((turn, turn_type.encode_upload(turn, new_turn.data, context)))
        except InvalidRequestError as error:
            error.field = error.field and (new_turn.error_field or error.field)
            raise
        turns = [*turns, turn]
    return pending_turns


def _check_new_turn(turns: Sequence[Turn], new_turn: Turn) -> bool:
    """Return False if `new_turn` is a retry of one of `turns`. Raise if it cannot be added."""
    for turn in turns:
        if new_turn.idempotency_key and turn.idempotency_key == new_turn.idempotency_key:
            if turn.fingerprint != new_turn.fingerprint:
                message = _("This Idempotency-Key was used for a different turn.")
                raise InvalidRequestError(None, message, "idempotency_conflict")
            return False
    if len(turns) >= settings.MAX_TURNS:
        message = _("A search has at most %(count)s turns. Remove one, or start again.")
        raise InvalidRequestError(None, message % {"count": settings.MAX_TURNS}, "too_many_turns")
    return True


def _compute_fingerprint(new_turn: TurnInput) -> str:
    def hash_upload(upload: File[bytes]) -> str:
        digest = hashlib.sha256()
        for chunk in upload.chunks():
            digest.update(chunk)
        upload.seek(0)
        return digest.hexdigest()

    serialized = json.dumps([new_turn.kind, new_turn.data], sort_keys=True, default=hash_upload)
    return hashlib.sha256(serialized.encode()).hexdigest()


def _get_reference_ids(context: SearchContext) -> list[str]:
    """Return what a relative query refers to: the last turn's product, or else the first page."""
    product_id = context.turns[-1].input.get("product") if context.turns else None
    if product_id and context.get_product(product_id) is not None:
        return [product_id]
    return get_ranked_ids(_encode_turns(context).belief, 0, PAGE_SIZE)


def _encode_turns(context: SearchContext) -> SearchState:
    """Run the encoder for the turns with no current cached encoding, and build the state."""
    encodings = [TURN_TYPES[turn.kind].encode(turn, context) for turn in context.active_turns]
    return build_search_state(context, encodings)


def _save_turns(search: Search, pending_turns: list[PendingTurn], *, should_create: bool) -> bool:
    """Add `pending_turns` to `search`. Return False if its stored turns changed concurrently."""
    session, turns = search.session, [turn for turn, _image in pending_turns]
    with ExitStack() as stack:
        for turn, image in pending_turns:
            if image and (search.is_saved or should_create):
                stack.enter_context(store_turn_image(turn, image))
        if turns:
            if search.is_saved and not repository.append_turns(session, turns):
                return False
            search.turns = [*search.turns, *turns]
            session.last_turn_number, session.updated = turns[-1].number, turns[-1].created
        if should_create:
            delete_expired_if_due()
            repository.create_session(session, search.turns)
            search.is_saved = True
    return True


def _save_result(search: Search, result: SearchResult) -> SearchResult:
    """Store the prompt and the share link of a saved search, and add their IDs to `result`."""
    if not search.is_saved:
        return replace(result, share_id=search.share_id)
    repository.save_current_prompt(search.session, result.prompt)
    share_id = shares.get_or_create_share_id(search.session, search.turns)
    return replace(result, session_id=search.session.pk, share_id=share_id)


def _delete_turns(search: Search, turns: Sequence[Turn], page: PageParams) -> SearchResult:
    """Rank first, so that nothing is deleted if the index or the encoder is unavailable."""
    remaining_turns = [turn for turn in search.turns if turn not in turns]
    state = _encode_turns(search.build_context(remaining_turns))
    result = rank_products(state, page, search.prompt_kinds)
    for turn in turns:
        with _edit_turn(search, turn) as row:
            row.delete()
    search.turns = remaining_turns
    return _save_result(search, result)


@contextmanager
def _edit_turn(search: Search, turn: Turn) -> Iterator[QuerySet[Turn]]:
    """Yield the row of `turn` under the session's lock, after archiving it for share links."""
    with transaction.atomic(router.db_for_write(Session)):
        repository.touch_session(search.session)
        row = Turn.objects.filter(pk=turn.pk)
        if current_turn := row.first():
            shares.archive_turn(current_turn)
        yield row
