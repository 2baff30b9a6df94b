"""Share links. Each identifies a fixed list of turns, so later activity never appears in it."""

import uuid
from collections.abc import Sequence

from django.db import router, transaction
from django.db.models import F

from shopsearch.models import ArchivedTurn, Session, Share, Turn
from shopsearch.sessions.turn_types import TURN_TYPES

_CONTENT_FIELDS = (
    "number",
    "kind",
    "input",
    "seen_ids",
    "prompt",
    "prompt_kind",
    "encoding",
    "encoding_version",
)


def get_or_create_share_id(session: Session, turns: Sequence[Turn]) -> uuid.UUID:
    """Return the ID of the link to `turns`, which excludes `view` and `found` turns."""
    turn_keys = " ".join(_get_key(turn) for turn in turns if TURN_TYPES[turn.kind].is_shareable)
    if share := session.shares.filter(turn_keys=turn_keys).first():
        return share.id
    prefix_length = Share.PREFIX_LENGTH
    share_id = uuid.UUID(session.public_id.hex[:prefix_length] + uuid.uuid4().hex[prefix_length:])
    with transaction.atomic(router.db_for_write(Session), savepoint=False):
        # Lock the session row, so that a concurrent deletion cascades to the new share.
        row = Session.objects.filter(pk=session.pk)
        if row.update(last_turn_number=F("last_turn_number")):
            return session.shares.create(id=share_id, turn_keys=turn_keys).id
    raise Session.DoesNotExist


def load_share(share_id: uuid.UUID | str) -> tuple[Share, list[Turn]]:
    """Return the share and its turns. Raise `Session.DoesNotExist` if it is unknown or expired."""
    shares = Share.objects.filter(session__in=Session.objects.active())
    if not (share := shares.select_related("session").filter(pk=share_id).first()):
        raise Session.DoesNotExist
    session, keys = share.session, share.turn_keys.split()
    turns = {_get_key(turn): turn for turn in session.turns.all()}
    if missing_keys := set(keys) - turns.keys():
        for archived in session.archived_turns.filter(key__in=missing_keys):
            turns[archived.key] = Turn(session=session, **_get_content(archived))
    return share, [turns[key] for key in keys if key in turns]


def archive_turn(turn: Turn) -> None:
    """Copy `turn` for existing links before it is edited or deleted. Image turns are skipped."""
    turn_type = TURN_TYPES[turn.kind]
    if turn_type.is_shareable and not turn_type.has_image:
        ArchivedTurn.objects.create(session=turn.session, key=_get_key(turn), **_get_content(turn))


def copy_turn(turn: Turn, session: Session) -> Turn:
    """Return an unsaved copy of `turn` in `session`.

    A sketch is copied. A photo and its encoding stay in the original turn, which is the `source`.
    """
    copy = Turn(session=session, copied=True, **_get_content(turn))
    turn_type = TURN_TYPES[turn.kind]
    if turn_type.shares_image:
        copy.image_name, copy.rendering_name = turn.image_name, turn.rendering_name
    elif turn_type.has_image:
        copy.source_id = turn.source_id or turn.pk
        copy.encoding, copy.encoding_version = b"", ""
    return copy


def _get_key(turn: Turn) -> str:
    return f"{turn.number}.{turn.revision}"


def _get_content(turn: Turn | ArchivedTurn) -> dict[str, object]:
    return {name: getattr(turn, name) for name in _CONTENT_FIELDS}
