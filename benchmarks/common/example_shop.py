"""Configure Django for benchmarks that run the example shop in process."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.db import connection

from benchmarks.common.catalogs import OUTPUT_DIRECTORY


def configure_django(**environment: str) -> None:
    """Disable the broker, so that jobs run in this process. Call this before importing models."""
    os.environ |= {"DJANGO_SETTINGS_MODULE": "catalog.settings", "CELERY_BROKER_URL": ""}
    os.environ |= environment
    django.setup()


@contextmanager
def create_temporary_shop() -> Iterator[None]:
    """Use a temporary database: SQLite, or a new one on the server of `DATABASE_URL`."""
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUT_DIRECTORY) as directory:
        configure_django(SHOP_DATA=directory)
        database, original_name = connection.settings_dict, connection.settings_dict["NAME"]
        name = f"benchmark_{os.getpid()}"
        database["TEST"]["NAME"] = f"{directory}/{name}" if connection.vendor == "sqlite" else name
        connection.creation.create_test_db(verbosity=0, serialize=False)
        try:
            yield
        finally:
            connection.creation.destroy_test_db(original_name, verbosity=0)
