"""The index converges after any interleaving of model changes and job runs."""

import random

import pytest
from django.core.files.base import ContentFile

from shopsearch.indexing import delta
from shopsearch.jobs.queue import INDEXING_KINDS
from shopsearch.jobs.runner import RunOptions
from shopsearch.scheduler.dispatch import (
    run_job,
    run_pending_jobs,
)
from shopsearch.serving.catalog_cache import get_catalog
from tests.support.index_assertions import (
    compute_image_similarity,
    get_served_ids,
    get_served_offer,
    has_image_of,
)
from tests.testapp.models import Garment, GarmentImage, StockRecord


@pytest.mark.parametrize("seed", range(3))
def test_index_converges_after_random_operations(seed, garment_index, reindex, monkeypatch, shoes):
    rng = random.Random(seed)
    monkeypatch.setattr(delta, "HIGH_PRIORITY_CAPACITY", rng.choice([4, 100]))
    parents = Garment.objects.bulk_create(Garment(name=f"Parent {n}") for n in range(16))
    reindex(garment_index)

    def choose_row(model, **filters):
        return rng.choice(sorted(model.objects.filter(**filters), key=str) or [None])

    def update_row(row, **values):
        if row:
            vars(row).update(values)
            row.save()

    def delete_row(row):
        return row and row.delete()

    def add_image():
        shoe_index = rng.randrange(3)
        file = ContentFile(shoes[shoe_index].png, f"{shoe_index}.png")
        GarmentImage.objects.create(garment=choose_row(Garment), file=file)

    operations = [
        lambda: Garment.objects.create(name=f"Child {rng.random()}", parent=rng.choice(parents)),
        lambda: update_row(choose_row(Garment), is_public=rng.random() < 0.5),
        lambda: update_row(
            choose_row(Garment, parent__isnull=False), parent_id=rng.choice(parents).pk
        ),
        lambda: delete_row(choose_row(Garment, parent__isnull=False)),
        lambda: StockRecord.objects.create(garment=choose_row(Garment), price=rng.randrange(1, 99)),
        lambda: delete_row(choose_row(StockRecord)),
        add_image,
        lambda: delete_row(choose_row(GarmentImage)),
        lambda: run_job(garment_index, "index"),
        lambda: run_job(
            garment_index, rng.choice(INDEXING_KINDS), RunOptions(time_limit_seconds=0)
        ),
        lambda: get_catalog(garment_index),
    ]
    for _ in range(70):
        rng.choice(operations)()
    run_pending_jobs(garment_index)

    products = list(garment_index.get_queryset())
    assert get_served_ids(garment_index) == {str(product.pk) for product in products}
    for product in products:
        assert get_served_offer(garment_index, product).price == garment_index.get_price(product)
        assert get_catalog(garment_index).get_group_key(
            str(product.pk)
        ) == garment_index.get_group_key(product)
        if images := garment_index.get_images(product):
            assert has_image_of(garment_index, product, shoes[int(images[0].name.split("/")[1][0])])
        else:
            assert compute_image_similarity(garment_index, product, shoes[0]) is None
