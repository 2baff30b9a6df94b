"""Freeze existing share links at their current turns, and remove copied photo encodings."""

from collections import defaultdict
from hashlib import sha256
from typing import Any

from django.db import migrations


def create_shares(apps: Any, schema_editor: Any) -> None:
    sessions, turns, shares = (
        apps.get_model("shopsearch", name).objects.using(schema_editor.connection.alias)
        for name in ("Session", "Turn", "Share")
    )
    turn_keys = defaultdict(list)
    shareable_turns = turns.exclude(kind__in=["view", "found"]).order_by("number")
    for session_id, number in shareable_turns.values_list("session", "number"):
        turn_keys[session_id].append(f"{number}.0")
    shares.bulk_create(
        (
            shares.model(id=share, session_id=session_id, turn_keys=" ".join(turn_keys[session_id]))
            for session_id, share in sessions.values_list("pk", "share")
        ),
        batch_size=1000,
    )


def link_copied_photos(apps: Any, schema_editor: Any) -> None:
    """Point each copied photo turn at its original, or delete it if the original was deleted."""
    turns = apps.get_model("shopsearch", "Turn").objects.using(schema_editor.connection.alias)
    photos = turns.filter(kind="photo").order_by("-pk").values_list("pk", "encoding")
    original_ids = {
        sha256(encoding).digest(): pk for pk, encoding in photos.filter(copied=False).iterator()
    }
    for pk, encoding in photos.filter(copied=True):
        if source_id := original_ids.get(sha256(encoding).digest()):
            turns.filter(pk=pk).update(source=source_id, encoding=b"", encoded_for="")
        else:
            turns.filter(pk=pk).delete()


class Migration(migrations.Migration):
    dependencies = [("shopsearch", "0002_shares")]

    operations = [migrations.RunPython(link_copied_photos), migrations.RunPython(create_shares)]
