"""Time the database work of indexing a synthetic catalog whose images are already encoded.

python -m benchmarks.performance.indexing_database DATA --products 1000000

It creates a temporary database: SQLite, or one on the server of `DATABASE_URL`.
"""

import argparse
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

import psutil
from django.db import connection, transaction
from django.utils import timezone

import shopsearch
from benchmarks.common.catalogs import load_zappos_documents
from benchmarks.common.example_shop import create_temporary_shop
from benchmarks.common.synthetic_catalog import SyntheticCatalogGenerator
from shopsearch.core.encoder import DEFAULT_ENCODER, resolve_model_id
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT


@contextmanager
def measure_usage(label: str) -> Iterator[None]:
    """Print the block's wall time, CPU time and peak growth in private memory."""
    process, stop_event, samples_mb = psutil.Process(), threading.Event(), []

    def sample_memory() -> None:
        while True:
            memory = process.memory_info()
            samples_mb.append((memory.rss - getattr(memory, "shared", 0)) / 1e6)
            if stop_event.wait(0.1):
                return

    thread = threading.Thread(target=sample_memory, daemon=True)
    thread.start()
    wall_time, cpu_time = time.perf_counter(), time.process_time()
    yield
    wall_time, cpu_time = time.perf_counter() - wall_time, time.process_time() - cpu_time
    stop_event.set()
    thread.join()
    growth_mb = max(samples_mb) - samples_mb[0]
    print(f"{label}: {wall_time:.2f} s ({cpu_time:.2f} s of CPU), +{growth_mb:.0f} MB", flush=True)


def seed_database(index_name: str, data_directory: Path, product_count: int) -> None:
    from catalog.models import Photo, Product
    from shopsearch.models import EncodedImage, SourceImage

    generator = SyntheticCatalogGenerator(load_zappos_documents(data_directory))
    now, encoder_id = timezone.now(), resolve_model_id(DEFAULT_ENCODER)
    source_fields = {"index": index_name, "field": "catalog.Photo.image", "read_at": now}
    encoded_fields = {"encoder_id": encoder_id, "format": IMAGE_FEATURE_FORMAT, "encoded_at": now}
    for batch in batched(generator.generate_documents(product_count), 2000, strict=False):
        with transaction.atomic():
            Product.objects.bulk_create(
                Product(id=d.id, group=d.id, title=d.title, facets=d.facets, price=59)
                for d in batch
            )
            Photo.objects.bulk_create(Photo(product_id=d.id, image=d.id) for d in batch)
            SourceImage.objects.bulk_create(
                SourceImage(name=d.id, digest=d.id, pending=False, **source_fields) for d in batch
            )
            EncodedImage.objects.bulk_create(
                EncodedImage(digest=d.id, features=d.image_features[0], **encoded_fields)
                for d in batch
            )
    analyze_tables()


def analyze_tables() -> None:
    """Update the planner's statistics, as PostgreSQL's autovacuum would within a minute."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def run_benchmark(data_directory: Path, product_count: int) -> None:
    from catalog.models import Product
    from shopsearch.scheduler.commands import request_update
    from shopsearch.scheduler.dispatch import run_job, run_pending_jobs
    from shopsearch.scheduler.status import get_index_status
    from shopsearch.serving.catalog_cache import clear_cache, get_catalog
    from shopsearch.storage.index_state import load_index_state

    index = shopsearch.get_index()
    seed_database(index.name, data_directory, product_count)
    with measure_usage(f"Sync {product_count:,} products, on {connection.vendor}"):
        for kind in ("scan", "index", "photos"):
            run_job(index, kind)
    analyze_tables()
    with measure_usage("Publish the snapshot and fit the attributes"):
        run_job(index, "snapshot")
    print(f"Snapshot size: {sum(load_index_state(index).file_sizes.values()) / 1e6:,.0f} MB")
    clear_cache()
    with measure_usage("Open the snapshot"):
        get_catalog(index)
    for product in Product.objects.order_by("id")[:3]:
        with measure_usage("Change a price with no broker, and serve it"):
            product.price = 5
            product.save()
            offer = get_catalog(index).get_offer(product.id)
        assert offer
        assert offer.price == 5
    with measure_usage("Read the status"):
        assert get_index_status(index).up_to_date
    with measure_usage("Scan, with nothing changed"):
        request_update(index)
        run_pending_jobs(index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--products", type=int, default=100_000)
    options = parser.parse_args()
    with create_temporary_shop():
        run_benchmark(options.data, options.products)


if __name__ == "__main__":
    main()
