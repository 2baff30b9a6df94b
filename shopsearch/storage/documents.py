"""Load indexed rows as the documents from which a snapshot or a delta segment is built."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from shopsearch.core.index.snapshot import Document
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.index import ProductIndex
from shopsearch.models import EncodedImage, IndexedProduct, ProductImageLink, SourceImage

BATCH_SIZE = 1000


def iter_documents(index: ProductIndex, encoder_id: str) -> Iterator[Document]:
    """Yield all documents by group. Keyset pagination keeps no cursor or transaction open."""
    remaining = products = IndexedProduct.objects.filter(index=index.name)
    while boundary := list(
        remaining.order_by("group").values_list("group", flat=True)[BATCH_SIZE : BATCH_SIZE + 1]
    ):
        yield from _build_documents(remaining.filter(group__lte=boundary[0]), encoder_id)
        remaining = products.filter(group__gt=boundary[0])
    yield from _build_documents(remaining, encoder_id)


def iter_group_documents(
    index: ProductIndex, group_keys: Sequence[str], encoder_id: str
) -> Iterator[Document]:
    for batch in batched(group_keys, BATCH_SIZE, strict=False):
        products = IndexedProduct.objects.filter(index=index.name, group__in=batch)
        yield from _build_documents(products, encoder_id)


def _build_documents(products: QuerySet[IndexedProduct], encoder_id: str) -> Iterator[Document]:
    # Sorted in Python: with ORDER BY, SQLite would scan the whole table through its key index.
    rows: list[Any] = sorted(products.values_list("group", "key", "id", "document"))
    for batch in batched((row for row in rows if row[3] is not None), 2 * BATCH_SIZE, strict=False):
        features = _load_image_features([row[2] for row in batch], encoder_id)
        for group_key, _key, row_id, document in batch:
            yield Document.from_json(document, group_key, features[row_id])


def _load_image_features(row_ids: list[int], encoder_id: str) -> dict[int, list[bytes]]:
    # Subqueries, because for a join PostgreSQL would scan all of SourceImage in each batch.
    digest = SourceImage.objects.filter(id=OuterRef(OuterRef("image"))).values("digest")
    encoded_images = EncodedImage.objects.filter(
        digest=Subquery(digest[:1]), encoder_id=encoder_id, format=IMAGE_FEATURE_FORMAT
    )
    links = ProductImageLink.objects.filter(product__in=row_ids).order_by("position")
    features_by_row = defaultdict(list)
    for row_id, features in links.values_list(
        "product", Subquery(encoded_images.values("features"))
    ):
        if features is not None:
            features_by_row[row_id].append(bytes(features))
    return features_by_row
