"""Database access for sessions and turns. No transaction here is open while a model runs."""

from collections.abc import Sequence

from django.db import router, transaction
from django.http import HttpRequest
from django.utils import timezone

from shopsearch.core.arrays import Array
from shopsearch.core.serialization import deserialize_arrays, serialize_arrays
from shopsearch.index import ProductIndex, find_index
from shopsearch.models import Session, Turn
from shopsearch.sessions.types import Json
from shopsearch.sessions.uploads import copy_image


def get_session_index(session: Session, request: HttpRequest) -> ProductIndex:
    """Return the index of `session`. Raise `Session.DoesNotExist` if the scopes differ."""
    index = find_index(session.index)
    if index is None or index.get_scope(request) != session.scope:
        raise Session.DoesNotExist
    return index


def create_session(session: Session, turns: Sequence[Turn]) -> None:
    for turn in turns:
        if turn.copied:  # It still refers to the files of the original turn.
            turn.image_name = copy_image(turn.image_name)
            turn.rendering_name = copy_image(turn.rendering_name)
    with transaction.atomic(router.db_for_write(Session)):
        session.save(force_insert=True)
        for turn in turns:
            turn.save(force_insert=True)


def initialize_turn(turn: Turn, session: Session, *, is_saved: bool) -> None:
    """Make `turn` the next turn of `session`: set its number, prompt and response time."""
    turn.session, turn.number = session, session.last_turn_number + 1
    turn.prompt = session.current_prompt
    turn.prompt_kind = turn.prompt["kind"] if turn.prompt else ""
    if is_saved:
        turn.elapsed_seconds = max(0.0, (turn.created - session.updated).total_seconds())


def append_turns(session: Session, turns: Sequence[Turn]) -> bool:
    """Insert `turns`, or return False if another turn was added since `session` was loaded."""
    with transaction.atomic(router.db_for_write(Session)):
        row = Session.objects.filter(pk=session.pk, last_turn_number=session.last_turn_number)
        if not row.update(last_turn_number=turns[-1].number, updated=turns[-1].created):
            return False
        for turn in turns:
            turn.save(force_insert=True)
    return True


def save_current_prompt(session: Session, prompt: Json | None) -> None:
    """Store the displayed `prompt`, unless another turn was added since `session` was loaded."""
    previous = session.current_prompt
    if prompt and prompt["chosen"] and previous:  # The action mask counts the replaced prompt too.
        prompt = prompt | {
            "instead_of": previous.get("instead_of" if previous["chosen"] else "kind")
        }
    if prompt != previous:
        session.current_prompt = prompt
        row = Session.objects.filter(pk=session.pk, last_turn_number=session.last_turn_number)
        row.update(current_prompt=prompt)


def delete_session(session: Session) -> None:
    """Lock the row first, so that a concurrently added turn cannot orphan its image."""
    with transaction.atomic(router.db_for_write(Session)):
        touch_session(session)
        session.delete()


def touch_session(session: Session) -> None:
    session.updated = timezone.now()
    Session.objects.filter(pk=session.pk).update(updated=session.updated)


def load_cached_encoding(turn: Turn, version: str) -> dict[str, Array]:
    """Return the encoder output stored on `turn`, or {} if it was computed for another version."""
    return deserialize_arrays(turn.encoding) if turn.encoding_version == version else {}


def save_encoding(turn: Turn, version: str, encoding: dict[str, Array]) -> None:
    turn.encoding, turn.encoding_version = serialize_arrays(encoding), version
    if turn.pk:
        Turn.objects.filter(pk=turn.pk).update(encoding=turn.encoding, encoding_version=version)
