import functools
import shutil
from pathlib import Path

import numpy as np
import pytest
from django.apps import apps
from django.core.cache import cache
from django.db import transaction
from django.test import override_settings
from django.utils import translation

from catalog.synthetic_shoes import generate_shoes, render_shoe
from shopsearch.core.encoder import DEFAULT_ENCODER, get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.vision.features import extract_image_features
from shopsearch.index import get_index
from shopsearch.scheduler.dispatch import run_pending_jobs
from shopsearch.serving import catalog_cache
from shopsearch.storage.index_state import bump_revision
from tests.support.images import encode_image
from tests.support.shoes import RenderedShoe, save_shoe
from tests.support.storage import build_storage_settings

pytest_plugins = [
    f"tests.support.{path.stem}"
    for path in sorted(Path(__file__).parent.glob("support/*_fixtures.py"))
]


@pytest.fixture(autouse=True)
def _reset_process_state():
    """Clear per-process caches, which would outlive the previous test's database rows."""
    catalog_cache.clear_cache()
    cache.clear()
    translation.deactivate()  # A request leaves its language active.


@pytest.fixture
def shop_directory(tmp_path, settings):
    """The parent of this test's `media` and `search` storage directories."""
    # Through `settings`: a separate override could be undone out of order, and leak.
    for name, value in build_storage_settings(tmp_path / "shop").items():
        setattr(settings, name, value)
    return tmp_path / "shop"


@pytest.fixture
def capture_on_commit(django_capture_on_commit_callbacks):
    """A context manager that runs the block's `on_commit` callbacks on exit."""
    return functools.partial(django_capture_on_commit_callbacks, execute=True)


@pytest.fixture(scope="session")
def encoder():
    """The default encoder, with text embeddings cached across tests."""
    encoder = get_encoder(DEFAULT_ENCODER)
    encode_texts = encoder.encode_texts
    encode_cached = functools.cache(lambda text: encode_texts([text])[0])
    encoder.encode_texts = lambda texts: np.array([encode_cached(text) for text in texts])
    return encoder


@pytest.fixture(scope="session")
def shoes(encoder):
    shoes = generate_shoes(80, 0)
    images = [render_shoe(shoe) for shoe in shoes]
    features = [
        f for i in range(0, 80, 8) for f in extract_image_features(encoder, images[i : i + 8])
    ]
    return [
        RenderedShoe(shoe, image, encode_image(image, compress_level=1), image_features)
        for shoe, image, image_features in zip(shoes, images, features, strict=True)
    ]


@pytest.fixture(scope="session")
def shoe_catalog(encoder, shoes):
    """A core catalog of `shoes`, with no attributes."""
    documents = sorted((d for shoe in shoes for d in shoe.documents), key=lambda d: d.group_key)
    return Catalog(Segment.build(documents, encoder.model_id))


@pytest.fixture
def shop(db, shop_directory, _indexed_shop):
    """The example shop's ProductIndex, with `shoes` saved and indexed.

    A test's transaction never commits, so call `run_pending_jobs(shop)` to index a change.
    """
    directory, rows_by_model = _indexed_shop
    shutil.copytree(directory, shop_directory, dirs_exist_ok=True)
    with transaction.atomic():
        for model, rows in rows_by_model.items():
            model._base_manager.bulk_create(model(**row) for row in rows)
    bump_revision(get_index())
    return get_index()


@pytest.fixture(scope="session")
def _indexed_shop(django_db_setup, django_db_blocker, tmp_path_factory, encoder, shoes):
    """Run the indexing jobs once, and return their files and rows for each test to copy."""
    directory = tmp_path_factory.mktemp("indexed-shop")
    models = [m for app in ("catalog", "shopsearch") for m in apps.get_app_config(app).get_models()]
    storage_settings = override_settings(**build_storage_settings(directory))
    with django_db_blocker.unblock(), storage_settings, transaction.atomic():
        for shoe in shoes:
            save_shoe(shoe, encoder)
        run_pending_jobs(get_index())
        rows_by_model = {m: list(m._base_manager.values()) for m in models if not m._meta.proxy}
        transaction.set_rollback(True)
    return directory, rows_by_model
