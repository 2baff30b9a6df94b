"""Extract and serialize the features stored per image, so that no later stage needs its pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.encoder import Encoder
from shopsearch.core.vision import color_and_mask
from shopsearch.core.vision.descriptor import compute_packed_descriptors

IMAGE_FEATURE_FORMAT = 1

# Byte ranges. After _DIM (uint16) come that many int8 hidden values, then the float16 embedding.
_COLORS, _SILHOUETTE, _SHAPE, _DIM = slice(0, 56), slice(56, 200), slice(200, 712), slice(712, 714)
_HIDDEN_SCALE = 45  # int8 steps per unit of asinh, which compresses the few outlier channels


class ImageFeatures(NamedTuple):
    embeddings: Array  # (n, d), unit norm
    pooled_hidden_states: Array  # (n, channels), the mean patch token of the middle layer
    color_histograms: Array  # (n, COLOR_BIN_COUNT), unit norm
    silhouettes: Array  # (n, SILHOUETTE_SIZE ** 2), in [0, 1]
    shape_descriptors: Array  # (n, 512) uint8, packed


def extract_image_features(encoder: Encoder, images: Sequence[Image.Image]) -> list[bytes]:
    if not images:
        return []
    output = encoder.encode_images(images)
    masks = [color_and_mask.compute_foreground_mask(image) for image in images]
    features = ImageFeatures(
        output.embeddings,
        output.patch_tokens.mean(axis=(1, 2)),
        np.stack(list(map(color_and_mask.compute_color_histogram, images, masks))),
        np.stack(list(map(color_and_mask.compute_silhouette, masks))),
        compute_packed_descriptors(images, output),
    )
    return serialize_features(features)


def serialize_features(features: ImageFeatures) -> list[bytes]:
    image_count, dim = features.pooled_hidden_states.shape
    fractions = np.hstack([features.color_histograms, features.silhouettes]).clip(0, 1)
    hidden_states = np.arcsinh(features.pooled_hidden_states) * _HIDDEN_SCALE
    columns = [
        np.rint(fractions * 255).astype(np.uint8),
        features.shape_descriptors,
        np.full((image_count, 1), dim, "<u2"),
        np.rint(hidden_states).clip(-127, 127).astype(np.int8),
        features.embeddings.astype("<f2"),
    ]
    table = np.hstack([np.ascontiguousarray(column).view(np.uint8) for column in columns])
    return [row.tobytes() for row in table]


def deserialize_features(serialized: Sequence[bytes]) -> ImageFeatures:
    first = serialized[0] if serialized else bytes(_DIM.stop)
    table = np.frombuffer(b"".join(serialized), np.uint8).reshape(len(serialized), len(first))
    embedding_start = _DIM.stop + int.from_bytes(first[_DIM], "little")
    return ImageFeatures(
        l2_normalize(np.ascontiguousarray(table[:, embedding_start:]).view("<f2")),
        np.sinh(table[:, _DIM.stop : embedding_start].view(np.int8) / np.float32(_HIDDEN_SCALE)),
        l2_normalize(table[:, _COLORS]),
        table[:, _SILHOUETTE] / np.float32(255),
        table[:, _SHAPE],
    )
