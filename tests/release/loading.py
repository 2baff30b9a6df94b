"""Restore the shop that `record.py` recorded, without importing any current model."""

import json
import tarfile
from pathlib import Path

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

FIXTURE_DIRECTORY = Path(__file__).parent


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def extract_shop(output_directory):
    """Write `database.json`, `inputs/`, `media/` and `search/`, with their modification times."""
    with tarfile.open(FIXTURE_DIRECTORY / "shop.tar.xz") as archive:
        archive.extractall(output_directory, filter="data")


def load_database(dump):
    """Migrate an empty database to the release's schema and insert the rows of `dump`.

    No `post_migrate` signal is sent, so content types and permissions are the recorded ones.
    """
    state = MigrationExecutor(connection).migrate([tuple(node) for node in dump["migrations"]])
    models = [state.apps.get_model(label) for label in dump["tables"]]
    with transaction.atomic(), connection.cursor() as cursor:
        for model, rows in zip(models, dump["tables"].values(), strict=True):
            for row in rows:
                values = {name: model._meta.get_field(name).to_python(row[name]) for name in row}
                # `raw` keeps the recorded values of `auto_now` fields.
                model(**values).save_base(raw=True, force_insert=True)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
