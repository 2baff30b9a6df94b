"""The inputs of a topic's model: the PCA basis, the codebook and labeled products' embeddings."""

from collections.abc import Collection
from itertools import batched

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes.binary_codes import Codebook
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.serialization import from_stored_dict, to_stored_dict
from shopsearch.index import ProductIndex
from shopsearch.models import ProductEmbedding
from shopsearch.storage.artifacts import load_artifact, save_artifact

CODEBOOK_KIND, CODEBOOK_FORMAT = "descriptors", 1
APPEARANCE_COUNT_KEY = "looks"  # The stored key in an artifact's `meta`.
_BATCH_SIZE = 500


def get_pca_basis(catalog: Catalog) -> PcaBasis:
    """Cached on the base segment, because each refit replaces the Catalog instance."""
    sample = catalog.reference_sample
    return catalog.base.cache.get_or_compute(
        ("pca basis", sample.rows.tobytes()),
        lambda: PcaBasis.fit(sample.embeddings[sample.has_image]),
    )


def load_codebook(index: ProductIndex, catalog: Catalog) -> tuple[Codebook | None, int]:
    """Return the stored codebook and the appearance count at which it was fitted."""
    if artifact := load_artifact(index, CODEBOOK_KIND, catalog.encoder_id, CODEBOOK_FORMAT):
        return from_stored_dict(Codebook, artifact.arrays), artifact.meta[APPEARANCE_COUNT_KEY]
    return None, 0


def save_codebook(
    index: ProductIndex, catalog: Catalog, codebook: Codebook, appearance_count: int
) -> None:
    arrays, meta = to_stored_dict(codebook), {APPEARANCE_COUNT_KEY: appearance_count}
    save_artifact(index, CODEBOOK_KIND, catalog.encoder_id, CODEBOOK_FORMAT, arrays, meta)


def get_indexed_embeddings(catalog: Catalog, ids: Collection[str]) -> dict[str, Array]:
    """Return the embeddings of those `ids` that are in `catalog` and have an image."""
    rows = {id_: row for id_ in ids if (row := catalog.get_row(id_)) is not None}
    if not rows:
        return {}
    candidates = catalog.get_candidates(list(rows.values()))
    entries = zip(rows, candidates.embeddings, candidates.has_image, strict=True)
    return {product_id: embedding for product_id, embedding, has_image in entries if has_image}


def get_or_store_embeddings(
    index: ProductIndex, catalog: Catalog, ids: Collection[str]
) -> dict[str, Array]:
    """Store the embeddings of indexed `ids`, and fall back on the stored ones for the others."""
    embeddings = get_indexed_embeddings(catalog, ids)
    lookup = {"index": index.name, "encoder_id": catalog.encoder_id}
    for batch in batched(ids, _BATCH_SIZE, strict=False):
        rows = ProductEmbedding.objects.filter(**lookup, product__in=batch)
        stored = dict(rows.values_list("product", "embedding"))
        new_rows = [
            ProductEmbedding(
                **lookup, product=id_, embedding=embeddings[id_].astype(np.float16).tobytes()
            )
            for id_ in batch
            if id_ in embeddings and id_ not in stored
        ]
        ProductEmbedding.objects.bulk_create(new_rows, ignore_conflicts=True)
        for product_id, buffer in stored.items():
            embeddings.setdefault(product_id, np.frombuffer(buffer, np.float16).astype(np.float32))
    return embeddings
