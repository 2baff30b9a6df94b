"""The model calls of a search. Inputs and outputs are named arrays, so that they serialize."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from shopsearch.conf import settings
from shopsearch.core.arrays import Array
from shopsearch.core.encoder import get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT, extract_image_features
from shopsearch.index import ProductIndex
from shopsearch.serving import sketch_models

type Arrays = dict[str, Array]

# Array names. They are stored with turns, and shared with workers that may run another release.
TEXTS_KEY, EMBEDDINGS_KEY, IMAGE_KEY, FEATURES_KEY = "texts", "vectors", "picture", "code"


@dataclass(frozen=True)
class Operation:
    run: Callable[[ProductIndex, Catalog, Arrays], Arrays]
    get_version: Callable[[Catalog], str]
    timeout_multiplier: float = 1  # Of `QUERY_SECONDS`.


def encode_utf8(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def decode_utf8(array: Array) -> str:
    return array.tobytes().decode()


def _encode_texts(index: ProductIndex, catalog: Catalog, payload: Arrays) -> Arrays:
    encoder = get_encoder(catalog.encoder_id, settings.DEVICE)
    return {EMBEDDINGS_KEY: encoder.encode_texts(json.loads(decode_utf8(payload[TEXTS_KEY])))}


def _encode_photo(index: ProductIndex, catalog: Catalog, payload: Arrays) -> Arrays:
    encoder = get_encoder(catalog.encoder_id, settings.DEVICE)
    (features,) = extract_image_features(encoder, [Image.fromarray(payload[IMAGE_KEY])])
    return {FEATURES_KEY: np.frombuffer(features, np.uint8)}


def _get_photo_version(catalog: Catalog) -> str:
    return f"{catalog.encoder_id} {IMAGE_FEATURE_FORMAT}"


def _encode_sketch(index: ProductIndex, catalog: Catalog, payload: Arrays) -> Arrays:
    return sketch_models.encode_sketch_image(catalog, Image.fromarray(payload[IMAGE_KEY]))


def _render_sketch(index: ProductIndex, catalog: Catalog, payload: Arrays) -> Arrays:
    image = Image.fromarray(payload.pop(IMAGE_KEY))
    result = sketch_models.render_image(index, catalog, image, payload)
    return {**result[1], IMAGE_KEY: np.asarray(result[0])} if result else {}


OPERATIONS = {
    "text": Operation(_encode_texts, lambda catalog: catalog.encoder_id),
    "photo": Operation(_encode_photo, _get_photo_version, 2),
    "sketch": Operation(_encode_sketch, sketch_models.get_encoding_version, 2),
    "render": Operation(_render_sketch, sketch_models.get_encoding_version, 6),
}
