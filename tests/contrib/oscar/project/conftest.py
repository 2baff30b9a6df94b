import shutil
from pathlib import Path

import pytest
from django.core.cache import cache

from shopsearch.index import get_index
from shopsearch.scheduler.dispatch import run_pending_jobs
from shopsearch.serving import catalog_cache
from tests.contrib.oscar.project.helpers import OscarShop, seed_database
from tests.contrib.oscar.project.settings import SHOP_DATA


@pytest.fixture(scope="session")
def backup_directory(django_db_setup, django_db_blocker, tmp_path_factory):
    """Seed and index the shop once, and back up its files."""
    with django_db_blocker.unblock():
        seed_database()
        run_pending_jobs(get_index())
    directory = tmp_path_factory.mktemp("backup")
    for name in ("search", "media"):
        shutil.copytree(SHOP_DATA / name, directory / name)
    return directory


@pytest.fixture
def shop(backup_directory, db, client):
    shutil.copytree(backup_directory, SHOP_DATA, dirs_exist_ok=True, copy_function=_copy_if_missing)
    catalog_cache.clear_cache()
    cache.clear()
    return OscarShop(client)


def _copy_if_missing(source, target):
    """Files are immutable, but a test can delete an image or a superseded snapshot."""
    if not Path(target).exists():
        shutil.copy2(source, target)
