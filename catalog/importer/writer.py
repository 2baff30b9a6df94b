"""Upsert product records in bulk, writing only the rows that changed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched

from django.db import transaction

import shopsearch
from catalog.importer.facet_spelling import unify_facets
from catalog.importer.records import ParsedCatalog, ProductRecord
from catalog.models import Photo, Product

# Each batch is one transaction, which blocks other writers on SQLite.
BATCH_SIZE = 500
PRODUCT_FIELDS = [field.name for field in Product._meta.fields if not field.primary_key]


def save_products(
    catalog: ParsedCatalog, storage_names: Mapping[str, str], hide_missing: bool
) -> Counter[str]:
    """Return the numbers of products `added`, `updated`, `unchanged` and `hidden`."""
    counts: Counter[str] = Counter()
    fields = [name for name in PRODUCT_FIELDS if name not in catalog.missing_fields]
    imported_ids = {record.id for record in catalog.records}
    stored_products = Product.objects.values_list("id", "facets").iterator()
    unify_facets(
        catalog.records, (facets for key, facets in stored_products if key not in imported_ids)
    )
    for records in batched(catalog.records, BATCH_SIZE, strict=False):
        with transaction.atomic():
            counts += _save_batch(records, fields, storage_names)

    # A product whose ID is now a group ID was split into variants, and would be a duplicate.
    group_ids = {record.group for record in catalog.records}
    public_ids = set(Product.objects.filter(is_public=True).values_list("id", flat=True))
    missing_ids = public_ids - imported_ids
    ids_to_hide = missing_ids if hide_missing else missing_ids & group_ids
    for product_ids in batched(ids_to_hide, BATCH_SIZE, strict=False):
        with transaction.atomic():
            counts["hidden"] += Product.objects.filter(id__in=product_ids).update(is_public=False)
            shopsearch.changed(Product, product_ids)
    return counts


def _save_batch(
    records: Sequence[ProductRecord], fields: list[str], storage_names: Mapping[str, str]
) -> Counter[str]:
    queryset = Product.objects.filter(id__in=[record.id for record in records])
    old_values = {product_id: values for product_id, *values in queryset.values_list("id", *fields)}
    products = [
        Product(id=record.id, **{name: getattr(record, name) for name in PRODUCT_FIELDS})
        for record in records
        if old_values.get(record.id) != [getattr(record, name) for name in fields]
    ]
    Product.objects.bulk_create(
        products, update_conflicts=True, unique_fields=["id"], update_fields=fields
    )
    changed_ids = {product.id for product in products} | _save_images(records, storage_names)
    shopsearch.changed(Product, changed_ids)
    added_count, unchanged_count = len(records) - len(old_values), len(records) - len(changed_ids)
    updated_count = len(old_values) - unchanged_count
    return Counter(added=added_count, updated=updated_count, unchanged=unchanged_count)


def _save_images(records: Sequence[ProductRecord], storage_names: Mapping[str, str]) -> set[str]:
    """Return the IDs of products whose images changed. A record with none changes nothing."""
    rows_by_product = defaultdict(list)
    for row in Photo.objects.filter(product_id__in=[record.id for record in records]):
        rows_by_product[row.product_id].append(row)
    new_rows, obsolete_ids = [], []
    for record in records:
        old_rows = rows_by_product[record.id]
        sources = filter(storage_names.__contains__, record.image_sources)
        images = list({storage_names[source]: source for source in sources}.items())
        if not images or images == [(row.image.name, row.source) for row in old_rows]:
            continue
        # Primary keys are reused, because a deletion sends a signal and a bulk upsert does not.
        row_ids = [row.id for row in old_rows] + [None] * len(images)
        new_rows += [
            Photo(id=row_id, product_id=record.id, image=image, source=source, position=position)
            for position, (row_id, (image, source)) in enumerate(zip(row_ids, images, strict=False))
        ]
        obsolete_ids += [row.id for row in old_rows[len(images) :]]
    fields = ["image", "source", "position"]
    Photo.objects.bulk_create(
        new_rows, update_conflicts=True, unique_fields=["id"], update_fields=fields
    )
    Photo.objects.filter(id__in=obsolete_ids).delete()
    return {row.product_id for row in new_rows}
