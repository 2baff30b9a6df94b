"""Create Session and Turn rows without running a search."""

from datetime import timedelta

from django.utils import timezone

from shopsearch.models import Session, Turn


def create_session(*turns, created=None, index="products", scope=""):
    """Each of `turns` is (kind, elapsed seconds) with an optional dict of other fields."""
    created = created or timezone.now()
    session = Session.objects.create(index=index, scope=scope, created=created)
    for number, (kind, elapsed_seconds, *extra_fields) in enumerate(turns, 1):
        created += timedelta(seconds=elapsed_seconds or 0)
        fields = {"kind": kind, "elapsed_seconds": elapsed_seconds, "created": created}
        Turn.objects.create(session=session, number=number, **fields, **dict(*extra_fields))
    return session


def make_text_turn(query, **fields):
    return "text", 5, {"query": query, **fields}


def make_prompted_turn(prompt_kind, turn_kind, elapsed_seconds):
    return turn_kind, elapsed_seconds, {"prompt_kind": prompt_kind}
