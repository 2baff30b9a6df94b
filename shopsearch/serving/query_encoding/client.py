"""Typed functions that run an encoding operation locally or on the query worker."""

import json
from collections.abc import Sequence

import numpy as np
from PIL import Image

from shopsearch.conf import settings
from shopsearch.core.arrays import Array
from shopsearch.core.cache import LockedLruCache
from shopsearch.core.index.catalog import Catalog
from shopsearch.index import ProductIndex
from shopsearch.serving.query_encoding import rpc
from shopsearch.serving.query_encoding.operations import (
    EMBEDDINGS_KEY,
    IMAGE_KEY,
    OPERATIONS,
    TEXTS_KEY,
    Arrays,
    encode_utf8,
)

# Avoids encoding frequent queries, and later pages of a stateless search, again.
_text_cache = LockedLruCache(1024)


def get_version(operation: str, catalog: Catalog) -> str:
    """Return a string that changes when cached outputs of `operation` become stale."""
    return OPERATIONS[operation].get_version(catalog)


def encode_texts(index: ProductIndex, catalog: Catalog, texts: Sequence[str]) -> Array:
    """Return (len(texts), dim) embeddings."""
    texts_json = json.dumps([text.lower() for text in texts])
    payload = {TEXTS_KEY: encode_utf8(texts_json)}
    return _text_cache.get_or_compute(
        (catalog.encoder_id, texts_json),
        lambda: _run_operation("text", index, catalog, payload)[EMBEDDINGS_KEY],
    )


def encode_photo(index: ProductIndex, catalog: Catalog, image: Image.Image) -> Arrays:
    return _run_operation("photo", index, catalog, {IMAGE_KEY: np.asarray(image.convert("RGB"))})


def encode_sketch(index: ProductIndex, catalog: Catalog, image: Image.Image) -> Arrays:
    return _run_operation("sketch", index, catalog, {IMAGE_KEY: np.asarray(image)})


def render_sketch(
    index: ProductIndex, catalog: Catalog, image: Image.Image, encoding: Arrays
) -> tuple[Image.Image, Arrays] | None:
    """Return the generated image and the extended encoding, or None if no GAN is trained."""
    result = _run_operation("render", index, catalog, {**encoding, IMAGE_KEY: np.asarray(image)})
    return (Image.fromarray(result.pop(IMAGE_KEY)), result) if result else None


def _run_operation(name: str, index: ProductIndex, catalog: Catalog, payload: Arrays) -> Arrays:
    if settings.QUERY_QUEUE and not rpc.is_blocked_by_transaction():
        return rpc.call_worker(name, index, catalog, payload)
    return OPERATIONS[name].run(index, catalog, payload)
