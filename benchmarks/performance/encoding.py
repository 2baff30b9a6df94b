"""Indexing and query encoding against a float32 `transformers` loop, both on all cores."""

import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.utils import timezone
from joblib import cpu_count
from PIL import Image
from transformers import AutoModel, AutoProcessor, logging

import shopsearch
from benchmarks.common.catalogs import load_image_features, read_rows
from benchmarks.common.example_shop import configure_django
from benchmarks.common.timing import print_comparison, time_call
from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.encoder import DEFAULT_ENCODER, get_encoder, resolve_model_id
from shopsearch.core.encoder.download import get_model_directory
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.vision.decoding import decode_image
from shopsearch.core.vision.features import (
    deserialize_features,
    extract_image_features,
    serialize_features,
)

SMALL_IMAGE_COUNT, LARGE_IMAGE_COUNT, QUALITY_IMAGE_COUNT = 128, 48, 300
QUERY_COUNT, BATCH_SIZE = 12, 16
LARGE_IMAGE_SIZE = (3000, 4000)
MIN_CLASS_SIZE = 5


class Float32Baseline:
    """The model card's inference code, batched."""

    def __init__(self) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        torch.set_num_threads(cpu_count())
        directory = get_model_directory(resolve_model_id(DEFAULT_ENCODER))
        self._model = AutoModel.from_pretrained(directory, dtype=torch.float32).eval()
        self._processor = AutoProcessor.from_pretrained(directory)

    @torch.inference_mode()
    def encode_images(self, paths: Sequence[Path]) -> Array:
        embeddings = []
        for batch in batched(paths, BATCH_SIZE, strict=False):
            images = [Image.open(path).convert("RGB") for path in batch]
            inputs = self._processor(images=images, return_tensors="pt")
            embeddings.append(self._model.get_image_features(**inputs).pooler_output.numpy())
        return l2_normalize(np.vstack(embeddings))

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> Array:
        texts = [text.lower() for text in texts]
        inputs = self._processor(
            text=texts, padding="max_length", max_length=64, return_tensors="pt"
        )
        return l2_normalize(self._model.get_text_features(**inputs).pooler_output.numpy())


def run_benchmark(data_directory: Path) -> None:
    rows, baseline = read_rows(data_directory / "zappos" / "products.csv"), Float32Baseline()
    random.Random(0).shuffle(rows)
    small_paths = [data_directory / "zappos" / row["image_link"] for row in rows]
    luma_paths = sorted((data_directory / "luma" / "images").rglob("*.jpg"))[::8]
    with tempfile.TemporaryDirectory() as directory:
        large_paths = _upscale_images(luma_paths[:LARGE_IMAGE_COUNT], Path(directory))
        _create_shop(Path(directory), small_paths[-BATCH_SIZE:])
        baseline.encode_images(small_paths[-BATCH_SIZE:])
        measure_indexing("small", small_paths[:SMALL_IMAGE_COUNT], baseline)
        measure_indexing("12-megapixel", large_paths, baseline)
        measure_queries(small_paths, large_paths, [row["title"] for row in rows], baseline)
    product_types = [row["product_type"] for row in rows[:QUALITY_IMAGE_COUNT]]
    measure_quality(small_paths[:QUALITY_IMAGE_COUNT], product_types, baseline)


def measure_indexing(name: str, paths: Sequence[Path], baseline: Float32Baseline) -> None:
    """Time `shopsearch_index` until it publishes, against a baseline that stores nothing.

    Both models are already loaded. The command then fits attributes, which takes constant time.
    """
    from shopsearch.serving.catalog_cache import get_catalog
    from shopsearch.storage.index_state import load_index_state

    index, image_count = shopsearch.get_index(), len(paths)
    expected_count = len(get_catalog(index).get_primary_image_rows()) + image_count
    _create_products(name, paths)
    started_at = timezone.now()
    total_ms, _ = time_call(lambda: call_command("shopsearch_index", verbosity=0))
    elapsed = (load_index_state(index).published_at or started_at) - started_at
    publish_ms = 1000 * elapsed.total_seconds() if elapsed.total_seconds() > 0 else total_ms
    assert len(get_catalog(index).get_primary_image_rows()) == expected_count
    image_ms = publish_ms / image_count
    baseline_ms = time_call(lambda: baseline.encode_images(paths))[0] / image_count
    note = f"{1000 / image_ms:.1f} against {1000 / baseline_ms:.1f} images/s"
    note += f"; the command exits {(total_ms - publish_ms) / 1000:.0f} s after publishing"
    label = f"Indexing one of {image_count} {name} images"
    print_comparison(label, image_ms, "float32", baseline_ms, note)


def measure_queries(
    small_paths: list[Path], large_paths: list[Path], texts: list[str], baseline: Float32Baseline
) -> None:
    """Interleave single queries. The baseline computes only the embedding, not all features."""
    encoder = get_encoder(DEFAULT_ENCODER)

    def encode_image(paths: Sequence[Path]) -> object:
        return extract_image_features(encoder, [decode_image(paths[0].read_bytes())])

    cases: tuple[tuple[str, Sequence[Any], Any], ...] = (
        ("text", texts, (encoder.encode_texts, baseline.encode_texts)),
        ("small image", small_paths, (encode_image, baseline.encode_images)),
        ("12-megapixel image", large_paths, (encode_image, baseline.encode_images)),
    )
    for name, queries, functions in cases:
        times = [[time_call(partial(f, [q]))[0] for f in functions] for q in queries[:QUERY_COUNT]]
        elapsed_ms, baseline_ms = np.median(times, axis=0)
        print_comparison(f"Encoding a query's {name}", elapsed_ms, "float32", baseline_ms)


def measure_quality(paths: list[Path], product_types: list[str], baseline: Float32Baseline) -> None:
    """Print the mean average precision of retrieving a product type by its name or by an image."""
    encoder, labels = get_encoder(DEFAULT_ENCODER), np.array(product_types)
    features = deserialize_features(load_image_features(paths))
    float32, int8 = baseline.encode_images(paths), features.embeddings
    classes = np.array([name for name, n in Counter(product_types).items() if n >= MIN_CLASS_SIZE])
    texts = [" ".join(reversed(name.split(" > "))) for name in classes]

    def round_trip_embeddings(embeddings: Array) -> Array:
        rows = serialize_features(features._replace(embeddings=embeddings))
        documents = [Document(str(n), str(n), "", image_features=[f]) for n, f in enumerate(rows)]
        segment = Segment.build(documents, encoder.model_id)
        return segment.get_embeddings(segment.document_rows)

    mixed = np.where(np.arange(len(paths))[:, None] % 2, float32, int8)
    int8_texts = encoder.encode_texts(texts)
    off_diagonal = ~np.eye(len(paths), dtype=bool)
    is_same_class = (labels[:, None] == labels)[off_diagonal].reshape(len(paths), -1)
    for name, text_queries, image_queries, index in (
        ("float32", baseline.encode_texts(texts), float32, float32),
        ("8-bit, as stored", int8_texts, int8, round_trip_embeddings(int8)),
        ("half of each in one index", int8_texts, int8, round_trip_embeddings(mixed)),
    ):
        text_map = _compute_mean_ap(text_queries @ index.T, classes[:, None] == labels)
        image_scores = (image_queries @ index.T)[off_diagonal].reshape(is_same_class.shape)
        image_map = _compute_mean_ap(image_scores, is_same_class)
        print(
            f"Mean AP on {len(index)} images, {name}: "
            f"{text_map:.1%} for {len(texts)} texts, {image_map:.1%} for images"
        )


def _compute_mean_ap(scores: Array, is_relevant: Array) -> float:
    hits = np.take_along_axis(is_relevant, np.argsort(-scores), 1)[is_relevant.any(axis=1)]
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return float(np.mean((precisions * hits).sum(axis=1) / hits.sum(axis=1)))


def _upscale_images(paths: Sequence[Path], output_directory: Path) -> list[Path]:
    """Add noise too, since a smooth image decodes unrealistically fast."""
    noise = Image.effect_noise(LARGE_IMAGE_SIZE, 64).convert("RGB")
    output_paths = [output_directory / f"{index}.jpg" for index in range(len(paths))]
    for path, output_path in zip(paths, output_paths, strict=True):
        image = Image.open(path).convert("RGB").resize(noise.size, Image.Resampling.BILINEAR)
        Image.blend(image, noise, 0.05).save(output_path, quality=90)
    return output_paths


def _create_shop(directory: Path, image_paths: Sequence[Path]) -> None:
    configure_django(SHOP_DATA=f"{directory}/shop", DATABASE_URL="", SHOPSEARCH="")
    call_command("migrate", verbosity=0)
    _create_products("first", image_paths)
    call_command("shopsearch_index", verbosity=0)


def _create_products(id_prefix: str, image_paths: Sequence[Path]) -> None:
    """Use `bulk_create`, so that no signal triggers indexing."""
    from catalog.models import Photo, Product

    ids = [f"{id_prefix}-{index}" for index in range(len(image_paths))]
    Product.objects.bulk_create(Product(id=id, group=id, title="Shoe") for id in ids)
    photos = [Photo(product_id=id) for id in ids]
    for photo, path in zip(photos, image_paths, strict=True):
        photo.image.save(path.name, ContentFile(path.read_bytes()), save=False)
    Photo.objects.bulk_create(photos)
