from contextlib import contextmanager

import pytest
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from tests.release.loading import FIXTURE_DIRECTORY, extract_shop, load_database, read_json


def switch_database(name):
    connection.close()
    connection.settings_dict["NAME"] = name
    ContentType.objects.clear_cache()


@contextmanager
def use_empty_database(directory):
    """Point the default connection at a new database, so that no migration must be reversible."""
    original_name = connection.settings_dict["NAME"]
    is_sqlite = connection.vendor == "sqlite"
    name = str(directory / "release.sqlite3") if is_sqlite else f"{original_name}_release"
    if not is_sqlite:
        connection.cursor().execute(f'CREATE DATABASE "{name}"')
    switch_database(name)
    try:
        yield
    finally:
        switch_database(original_name)
        if not is_sqlite:
            connection.cursor().execute(f'DROP DATABASE "{name}" WITH (FORCE)')


@pytest.fixture(scope="module")
def release_directory(django_db_setup, django_db_blocker, tmp_path_factory):
    """Load the recorded shop, migrate it to the latest schema and return its data directory."""
    directory = tmp_path_factory.mktemp("release")
    extract_shop(directory)
    release_settings = override_settings(
        SECRET_KEY=read_json(FIXTURE_DIRECTORY / "expected.json")["secret_key"],
        MEDIA_ROOT=directory / "media",
        # The recorded sessions must not expire as the fixture ages.
        SHOPSEARCH=settings.SHOPSEARCH | {"FOLDER": directory / "search", "SESSION_DAYS": 36_500},
    )
    with release_settings, django_db_blocker.unblock(), use_empty_database(directory):
        load_database(read_json(directory / "database.json"))
        call_command("migrate", run_syncdb=True, verbosity=0)
        yield directory
