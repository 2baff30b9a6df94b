"""Indexing with different keys, variants, parents, scopes, indexes and storage backends."""

import uuid

import boto3
import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models import Q
from moto import mock_aws

import shopsearch
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.filtering import Filter
from shopsearch.core.index.snapshot import Offer
from shopsearch.images.files import iter_primary_images
from shopsearch.scheduler.status import get_failures
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage.artifacts import load_artifact, save_artifact
from shopsearch.storage.index_state import load_index_state
from tests.support.index_assertions import (
    compute_image_similarity,
    find_ids_by_word,
    get_served_facets,
    get_served_ids,
    get_served_offer,
    has_image_of,
)
from tests.testapp.indexes import GadgetIndex
from tests.testapp.models import Brand, Gadget, Garment, GarmentImage, StockRecord


def create_garment(name, *shoes, **fields):
    garment = Garment.objects.create(name=name, **fields)
    for shoe in shoes:
        GarmentImage.objects.create(garment=garment, file=ContentFile(shoe.png, "picture.png"))
    return garment


def test_uuid_keys_and_several_images_on_a_related_model(garment_index, reindex, shoes):
    coat, hat = create_garment("Coat", shoes[0], shoes[1]), create_garment("Hat", shoes[2])
    reindex(garment_index)
    assert get_served_ids(garment_index) == {str(coat.pk), str(hat.pk)}
    assert has_image_of(garment_index, coat, shoes[0])
    assert get_catalog(garment_index).row_count == 3
    images = dict(iter_primary_images(garment_index, [str(hat.pk), "nothing", str(coat.pk)]))
    assert [image.tobytes() for image in images.values()] == [
        shoes[n].image.tobytes() for n in (2, 0)
    ]


def test_primary_keys_are_normalized(garment_index, reindex, capture_on_commit):
    key = uuid.uuid4()
    coat = create_garment("Coat", id=key.hex.upper())
    reindex(garment_index)
    with capture_on_commit():
        coat.name = "Cloak"
        coat.save()
    assert find_ids_by_word(garment_index, "cloak") == {str(key)}
    for invalid in ("a-sku", None):
        with pytest.raises((ValidationError, ValueError)):
            shopsearch.changed(Garment, [invalid])
    with capture_on_commit():
        coat.delete()
    assert get_served_ids(garment_index) == set()


def test_products_without_a_group_get_separate_groups(register_index, add_gadget, reindex):
    class BrandGroupIndex(GadgetIndex):
        def get_group(self, product):
            return product.brand

    index, acme = register_index(Gadget, BrandGroupIndex), Brand.objects.create(name="Acme")
    for brand in (None, None, acme, acme):
        add_gadget("Lamp", brand=brand)
    reindex(index)
    assert filter_products(get_catalog(index)).group_count == 3


def test_image_that_moves_updates_both_products(garment_index, reindex, capture_on_commit, shoes):
    coat, hat = create_garment("Coat", shoes[0]), create_garment("Hat")
    reindex(garment_index)
    image = coat.images.get()
    with capture_on_commit():
        image.garment = hat
        image.save()
    assert compute_image_similarity(garment_index, coat, shoes[0]) is None
    assert has_image_of(garment_index, hat, shoes[0])
    with capture_on_commit():
        image.delete()
    assert compute_image_similarity(garment_index, hat, shoes[0]) is None


def test_hiding_a_parent_hides_its_children(garment_index, reindex, capture_on_commit):
    parent, other = create_garment("Coat"), create_garment("Hat")
    children = [create_garment(f"Coat {size}", parent=parent) for size in "SML"]
    reindex(garment_index)
    assert filter_products(get_catalog(garment_index)).group_count == 2
    with capture_on_commit():
        parent.is_public = False
        parent.save()
    assert get_served_ids(garment_index) == {str(other.pk)}
    assert not garment_index.get_visible_products(str(child.pk) for child in children)


def test_parent_without_a_price_is_filtered_by_its_variants_prices(
    garment_index, reindex, capture_on_commit
):
    parent = create_garment("Coat")
    stock = StockRecord.objects.create(garment=create_garment("Coat S", parent=parent), price=80)
    reindex(garment_index)
    catalog = get_catalog(garment_index)
    assert filter_products(catalog).price_range == (80, 80)
    assert filter_products(catalog, filter=Filter(max_price=50)).group_count == 0
    assert filter_products(catalog, filter=Filter(min_price=50)).group_count == 1
    with capture_on_commit():
        stock.price, stock.count = 40, 0
        stock.save()
    assert get_served_offer(garment_index, stock.garment) == Offer(40.0, in_stock=False)


def test_variant_that_changes_group_is_served_once(garment_index, reindex, capture_on_commit):
    Garment.objects.bulk_create(Garment(name="Spare") for _ in range(10))
    coat, hat = create_garment("Coat"), create_garment("Hat")
    child = create_garment("Small", parent=coat)
    reindex(garment_index)
    with capture_on_commit():
        child.parent = hat
        child.save()
    catalog = get_catalog(garment_index)
    assert catalog.get_variant_ids(str(coat.pk)) == [str(coat.pk)]
    assert set(catalog.get_variant_ids(str(hat.pk))) == {str(hat.pk), str(child.pk)}


@pytest.mark.parametrize(
    "id", ["", "x", "1.5", "9" * 40, "\0", "\ud800", "01", str(uuid.UUID(int=1))]
)
def test_malformed_ids_are_unknown(id, gadget_index, garment_index, add_gadget):
    add_gadget("Kettle", pk=1)
    assert gadget_index.get_visible_products([id]) == garment_index.get_visible_products([id]) == {}


def test_ids_can_be_a_string_column(register_index, add_gadget, reindex, capture_on_commit):
    index = register_index(Gadget, type("BySku", (GadgetIndex,), {"id_field": "sku"}))
    kettle = add_gadget("Kettle", sku="ü/1 a")
    reindex(index)
    assert get_served_ids(index) == {"ü/1 a"}
    assert index.get_visible_products(["ü/1 a", "\0"]) == {"ü/1 a": kettle}
    with capture_on_commit():
        kettle.sku = "B2"
        kettle.save()
    assert get_served_ids(index) == {"B2"}


def test_each_scope_has_its_own_products_and_prices(register_index, add_gadget, reindex):
    class MultiSiteIndex(GadgetIndex):
        def get_scopes(self):
            return ["uk", "us"]

        def get_scope_queryset(self, scope):
            return self.get_queryset().filter(Q(site="") | Q(site=scope))

        def get_scope_price(self, product, scope):
            return product.price * (2 if scope == "us" else 1)

    index = register_index(Gadget, MultiSiteIndex)
    global_gadget, uk_gadget = (
        add_gadget("Lamp", price=10),
        add_gadget("Kettle", price=30, site="uk", finish="g"),
    )
    reindex(index)
    assert get_served_ids(index, "uk") == {str(global_gadget.pk), str(uk_gadget.pk)}
    assert get_served_ids(index, "us") == set(
        index.get_visible_products([str(global_gadget.pk), str(uk_gadget.pk)], "us")
    )
    assert get_served_ids(index, "us") == {str(global_gadget.pk)}
    assert (
        get_served_offer(index, global_gadget, "uk").price,
        get_served_offer(index, global_gadget, "us").price,
    ) == (
        10,
        20,
    )
    assert get_served_facets(index, "us") == {}
    assert filter_products(get_catalog(index), "unknown").group_count == 0


def test_two_indexes_share_only_image_features(
    gadget_index, garment_index, add_gadget, reindex, encoded_images, shoes, encoder
):
    kettle, coat = add_gadget("Kettle", 0), create_garment("Coat", shoes[0])
    reindex(gadget_index)
    reindex(garment_index)
    assert (get_served_ids(gadget_index), get_served_ids(garment_index)) == (
        {str(kettle.pk)},
        {str(coat.pk)},
    )
    assert len(encoded_images) == 1
    save_artifact(gadget_index, "policy", encoder.model_id, 1, {}, {})
    assert load_artifact(garment_index, "policy", encoder.model_id, 1) is None


def test_exception_in_the_index_class_is_reported_for_its_product(
    gadget_index, add_gadget, reindex, monkeypatch
):
    valid, invalid = add_gadget("Lamp", price=5), add_gadget("Kettle", price=0)
    with monkeypatch.context() as patch:
        patch.setattr(
            gadget_index, "get_numbers", lambda product: {"value": 1 / int(product.price)}
        )
        reindex(gadget_index)
    assert get_served_ids(gadget_index) == {str(valid.pk)}
    assert [str(failure) for failure in get_failures(gadget_index, 9)] == [
        f"{invalid.pk}: ZeroDivisionError: division by zero"
    ]
    reindex(gadget_index)
    assert len(get_served_ids(gadget_index)) == 2


def test_markup_is_not_searched(gadget_index, add_gadget, reindex):
    add_gadget("Kettle", description='<p class="lead">Boils</p><p>quickly &amp; quietly</p>')
    reindex(gadget_index)
    assert find_ids_by_word(gadget_index, "quickly")
    assert not find_ids_by_word(gadget_index, "lead") | find_ids_by_word(gadget_index, "amp")


@pytest.fixture
def s3_bucket(settings, shop_directory, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    buckets = {"default": "media", "shopsearch": "private"}
    with mock_aws():
        for bucket in buckets.values():
            boto3.client("s3").create_bucket(Bucket=bucket)
        settings.STORAGES = settings.STORAGES | {
            alias: {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": bucket}}
            for alias, bucket in buckets.items()
        }
        settings.SHOPSEARCH = {"FOLDER": shop_directory / "node"}
        yield boto3.resource("s3").Bucket("private")


def test_images_and_snapshots_on_s3(
    s3_bucket, gadget_index, add_gadget, reindex, shoes, shop_directory
):
    kettle = add_gadget("Kettle", 0, "kettle.png")
    lost = add_gadget("Lamp", 1, "lamp.png")
    lost.image.storage.delete(lost.image.name)
    reindex(gadget_index)
    assert has_image_of(gadget_index, kettle, shoes[0])
    assert [failure.reason for failure in get_failures(gadget_index, 9)] == ["The file is missing."]

    snapshot = load_index_state(gadget_index).snapshot
    (shop_directory / "node/copies" / snapshot / "rows.vectors.npy").write_bytes(b"")
    assert has_image_of(gadget_index, kettle, shoes[0]), "a damaged copy is fetched again"
    assert load_index_state(gadget_index).snapshot == snapshot

    for _ in range(2):
        reindex(gadget_index, rebuild=True)
    assert not list(s3_bucket.objects.filter(Prefix=snapshot))
