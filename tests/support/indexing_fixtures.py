import pytest
from django.core.files.base import ContentFile

import shopsearch
from shopsearch.index import registry
from shopsearch.indexing import feature_store
from shopsearch.jobs.runner import JobOutcome
from shopsearch.scheduler.commands import request_update
from shopsearch.scheduler.dispatch import run_pending_jobs
from shopsearch.signal_handlers import connect_index_signals
from tests.testapp.indexes import GadgetIndex, GarmentIndex
from tests.testapp.models import Gadget, Garment


@pytest.fixture
def register_index(db, shop_directory, monkeypatch):
    """Replace the example shop's index with the test's own, and skip attribute training."""
    monkeypatch.setattr(registry, "_indexes", {})
    monkeypatch.setattr("shopsearch.training.attributes.run", lambda *_: JobOutcome.FINISHED)

    def add_index(model, index_class):
        shopsearch.register(model)(index_class)
        index = registry.get_indexes()[-1]
        connect_index_signals(index)
        return index

    return add_index


@pytest.fixture
def gadget_index(register_index):
    return register_index(Gadget, GadgetIndex)


@pytest.fixture
def garment_index(register_index):
    return register_index(Garment, GarmentIndex)


@pytest.fixture
def add_gadget(shoes):
    """`image` is an index into `shoes`, or a file's bytes."""

    def create_gadget(name, image=None, file_name="photo.png", **fields):
        if image is not None:
            content = shoes[image].png if isinstance(image, int) else image
            fields["image"] = ContentFile(content, file_name)
        return Gadget.objects.create(name=name, **fields)

    return create_gadget


@pytest.fixture
def indexed_gadgets(gadget_index, add_gadget, reindex):
    """Three gadgets with images, indexed among enough others that an edit stays in the delta."""
    Gadget.objects.bulk_create(Gadget(name=f"Spare {n}") for n in range(17))
    gadgets = [add_gadget(name, n, price=10) for n, name in enumerate(["Kettle", "Lamp", "Radio"])]
    reindex(gadget_index)
    return gadgets


@pytest.fixture
def reindex():
    """Run a full scan and every indexing job, as `shopsearch_index` does."""

    def run_indexing(index, rebuild=False):
        request_update(index, rebuild=rebuild)
        assert run_pending_jobs(index)

    return run_indexing


@pytest.fixture
def encoded_images(monkeypatch):
    """Record each image that indexing passes to the encoder."""
    recorded_images, extract_features = [], feature_store.extract_image_features

    def record_and_extract(encoder, images):
        recorded_images.extend(images)
        return extract_features(encoder, images)

    monkeypatch.setattr(feature_store, "extract_image_features", record_and_extract)
    return recorded_images
