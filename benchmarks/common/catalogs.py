"""Load the public catalogs without a database. Image features are cached on disk."""

import csv
import hashlib
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
from tqdm import tqdm

from shopsearch.core.encoder import DEFAULT_ENCODER, get_encoder, resolve_model_id
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.vision.decoding import decode_image
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT, extract_image_features

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "out"
ZAPPOS_FACETS = (
    "brand",
    "product_type",
    "gender",
    "heel_height",
    "closure",
    "material",
    "toe_style",
)


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def load_image_features(paths: Sequence[Path]) -> list[bytes]:
    absolute_paths = [str(path.resolve()) for path in paths]
    key = repr([resolve_model_id(DEFAULT_ENCODER), IMAGE_FEATURE_FORMAT, absolute_paths])
    cache_path = OUTPUT_DIRECTORY / f"codes-{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy"
    if not cache_path.exists():
        encoder = get_encoder(DEFAULT_ENCODER)
        features = []
        progress_bar = tqdm(paths, "Encoding", disable=None)
        for batch in batched(progress_bar, encoder.batch_size, strict=False):
            images = [decode_image(path.read_bytes()) for path in batch]
            features += extract_image_features(encoder, images)
        OUTPUT_DIRECTORY.mkdir(exist_ok=True)
        np.save(cache_path, np.frombuffer(b"".join(features), np.uint8).reshape(len(paths), -1))
    return [row.tobytes() for row in np.load(cache_path)]


def load_zappos_documents(data_directory: Path, filename: str = "products.csv") -> list[Document]:
    rows = read_rows(data_directory / "zappos" / filename)
    features = load_image_features([data_directory / "zappos" / row["image_link"] for row in rows])
    documents = [
        Document(
            row["id"],
            row["item_group_id"],
            row["title"],
            facets={facet: row[facet].split(";") for facet in ZAPPOS_FACETS if row[facet]},
            image_features=[serialized],
        )
        for row, serialized in zip(rows, features, strict=True)
    ]
    return sorted(documents, key=lambda document: document.group_key)


def load_zappos_catalog(data_directory: Path, filename: str = "products.csv") -> Catalog:
    documents = load_zappos_documents(data_directory, filename)
    return Catalog(Segment.build(documents, resolve_model_id(DEFAULT_ENCODER)))
