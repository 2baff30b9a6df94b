"""Load the product and index tables with COPY, as if every image had been encoded."""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from benchmarks.common.catalogs import load_zappos_documents
from benchmarks.common.synthetic_catalog import BATCH_SIZE, SyntheticCatalogGenerator
from catalog.models import Photo, Product
from shopsearch.core.encoder import DEFAULT_ENCODER, resolve_model_id
from shopsearch.core.index.snapshot import Document
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.images.files import read_source_image
from shopsearch.index import ProductIndex
from shopsearch.indexing.documents import ProductDocument, build_documents
from shopsearch.models import EncodedImage, IndexedProduct, ProductImageLink, SourceImage
from shopsearch.storage.index_state import lock_index_state

IMAGE_FIELD = "catalog.Photo.image"
# Each product's image is a hard link to one of these files, and is unrelated to its features.
IMAGE_FILE_COUNT = 200

Row = dict[str, Any]


class BulkLoader:
    def __init__(self, index: ProductIndex, data_directory: Path) -> None:
        self._index, self._encoder_id = index, resolve_model_id(DEFAULT_ENCODER)
        documents = load_zappos_documents(data_directory)
        self._generator = SyntheticCatalogGenerator(list(map(_rename_category_facet, documents)))
        self._media_root, self._loaded_count = Path(settings.MEDIA_ROOT), 0
        (self._media_root / "photos").mkdir(parents=True)
        self._file_signatures = []
        paths = sorted((data_directory / "zappos" / "images").iterdir())[:IMAGE_FILE_COUNT]
        for n, path in enumerate(paths):
            shutil.copyfile(path, self._media_root / f"{n}.jpg")
            image = SourceImage(field=IMAGE_FIELD, name=f"{n}.jpg")
            self._file_signatures.append(read_source_image(image).file_signature)

    def load_products(self, total_count: int) -> None:
        """Extend the catalog to `total_count` products. Only publishing is left pending."""
        documents = islice(
            self._generator.generate_documents(total_count), self._loaded_count, None
        )
        # Starts above the keys of products that were saved individually.
        pk = 1 + max(map(_get_max_pk, (Photo, SourceImage, IndexedProduct)))
        for batch in batched(documents, BATCH_SIZE, strict=False):
            row_sets = [self._build_rows(pk + n, document) for n, document in enumerate(batch)]
            pk += len(batch)
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL session_replication_role = replica")  # No FK checks.
                for model in row_sets[0]:
                    _copy_rows(model, [rows[model] for rows in row_sets])
            row = row_sets[-1][IndexedProduct]
            expected = build_documents(self._index, [row["key"]])[row["key"]]
            assert row["fingerprint"] == expected.fingerprint, (
                "`fingerprint` differs from that of `build_documents`."
            )
        with connection.cursor() as cursor:
            for sql in connection.ops.sequence_reset_sql(no_style(), list(row_sets[0])):
                cursor.execute(sql)
            cursor.execute("VACUUM ANALYZE")  # Otherwise autovacuum runs during the measurements.
        with lock_index_state(self._index) as state:
            state.target_encoder_id, state.target_format = self._encoder_id, IMAGE_FEATURE_FORMAT
            state.scanned_at = state.files_checked_at = timezone.now()
            state.unpublished_change_count += total_count - self._loaded_count
        self._loaded_count = total_count

    def _build_rows(self, pk: int, document: Document) -> dict[type[Model], Row]:
        id, title, facets = document.id, document.title, document.facets
        name, now = f"photos/{id}.jpg", timezone.now()
        price, digest = document.offers[""].price, hashlib.sha256(id.encode()).hexdigest()
        os.link(f"{self._media_root}/{pk % IMAGE_FILE_COUNT}.jpg", f"{self._media_root}/{name}")
        fields = {"id": id, "title": title, "text": "", "codes": [id], "facets": facets}
        fields |= {"numbers": {"price": price}, "offers": {"": [price, True]}}
        return {
            Product: {
                "id": id,
                "group": id,
                "title": title,
                "price": price,
                "facets": json.dumps(facets),
            },
            Photo: {"id": pk, "product_id": id, "image": name},
            SourceImage: {
                "id": pk,
                "index": self._index.name,
                "field": IMAGE_FIELD,
                "name": name,
                "file_signature": self._file_signatures[pk % IMAGE_FILE_COUNT],
                "digest": digest,
                "read_at": now,
                "pending": False,
            },
            EncodedImage: {
                "digest": digest,
                "encoder_id": self._encoder_id,
                "format": IMAGE_FEATURE_FORMAT,
                "features": document.image_features[0],
                "encoded_at": now,
            },
            IndexedProduct: {
                "id": pk,
                "index": self._index.name,
                "key": id,
                "group": id,
                "document": json.dumps(fields),
                "fingerprint": ProductDocument(id, fields, [(IMAGE_FIELD, name)]).fingerprint,
            },
            ProductImageLink: {"product_id": pk, "image_id": pk, "position": 0},
        }


def _rename_category_facet(document: Document) -> Document:
    """The importer renames `product_type` to `category`, which the shop's pages read."""
    facets = {"category" if k == "product_type" else k: v for k, v in document.facets.items()}
    return replace(document, facets=facets)


def _get_max_pk(model: type[Model]) -> int:
    return int(model._base_manager.order_by("pk").values_list("pk", flat=True).last() or 0)


def _copy_rows(model: type[Model], rows: Sequence[Row]) -> None:
    """Columns missing from `rows` take the model's defaults."""
    fields = [field for field in model._meta.fields if not field.primary_key]
    defaults = {f.column: f.get_default() for f in fields if f.column not in rows[0]}
    columns = [connection.ops.quote_name(str(name)) for name in [*rows[0], *defaults]]
    sql = f"COPY {model._meta.db_table} ({', '.join(columns)}) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(sql) as copy:
        for row in rows:
            copy.write_row([*row.values(), *defaults.values()])
