"""Deploy, modify and monitor the shop under test."""

import io
import os
import signal
import time
from functools import partial
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import transaction

import shopsearch
from benchmarks.common.processes import wait_until
from benchmarks.resilience.load_generator import create_http_client
from benchmarks.resilience.stack import ServiceStack, WebNode
from catalog.demo.processes import ChildProcess
from catalog.importer.synthetic_catalog import import_synthetic_shoes
from catalog.models import Photo, Product
from catalog.synthetic_shoes import generate_shoes, render_shoe
from shopsearch.jobs.queue import INDEXING_KINDS, TRAINING_KINDS
from shopsearch.models import Job, Lease
from shopsearch.scheduler.commands import request_update, start_jobs
from shopsearch.scheduler.status import get_counts, get_index_status


class ScenarioError(AssertionError):
    pass


def assert_true(condition: object, message: str) -> None:
    if not condition:
        raise ScenarioError(message)


class ShopDriver:
    def __init__(self, stack: ServiceStack) -> None:
        self.stack, self.index = stack, shopsearch.get_index()
        self.web_nodes: list[WebNode] = []
        self.workers: list[ChildProcess] = []
        self.added_ids: list[str] = []

    def deploy(self, catalog_path: Path | None, shoe_count: int, web_worker_count: int) -> None:
        if catalog_path:
            call_command("import_catalog", str(catalog_path))
        else:
            import_synthetic_shoes(shoe_count)
        call_command("shopsearch_index")
        self.cancel_training()
        self.stack.start_beat()
        node_ids = (1,) if self.stack.use_sqlite else (1, 2)
        self.workers = [self.stack.start_worker(f"worker-{n}") for n in node_ids]
        self.web_nodes = [self.stack.start_web_node(f"web-{n}", web_worker_count) for n in node_ids]
        for node in self.web_nodes:
            node.wait_until_ready()
        wait_until(lambda: all("ready." in w.read_log() for w in self.workers), "the workers start")

    def cancel_training(self) -> None:
        """Training would compete with the scenarios for CPU time."""
        Job.objects.filter(kind__in=TRAINING_KINDS).update(requested_at=None)

    def add_product(self) -> str:
        """Create a product with a unique image. Return its ID, which is also its title."""
        id, buffer = f"benchmark{len(self.added_ids)}", io.BytesIO()
        render_shoe(generate_shoes(1, 1000 + len(self.added_ids))[0]).save(buffer, "JPEG")
        with transaction.atomic():
            product = Product.objects.create(id=id, title=id, price=10)
            Photo.objects.create(product=product, image=ContentFile(buffer.getvalue(), f"{id}.jpg"))
        self.added_ids.append(id)
        return id

    def is_served(self, product_id: str) -> bool:
        urls = [f"{node.api_url}similar/" for node in self.web_nodes]
        with create_http_client() as client:
            responses = [client.get(url, params={"product": product_id}) for url in urls]
        return all(response.status_code == 200 for response in responses)

    def measure_edit_latency(self) -> float:
        """Return the seconds from saving a new product until every web node serves it."""
        id, start_time = self.add_product(), time.monotonic()
        wait_until(partial(self.is_served, id), f"{id} is served", interval_seconds=0.25)
        return time.monotonic() - start_time

    def start_rebuild(self) -> None:
        request_update(self.index, rebuild=True)
        start_jobs(self.index, INDEXING_KINDS)

    def wait_until_consistent(self) -> float:
        """Return the seconds until the index is up to date and every added product is served."""
        start_time = time.monotonic()
        leases = Lease.objects.filter(job__kind__in=INDEXING_KINDS)

        def is_up_to_date() -> bool:
            status = get_index_status(self.index, check_files=False)
            return status.up_to_date and not status.problems and not leases.exists()

        wait_until(is_up_to_date, "the index is up to date", 900, 0.5)
        for id in self.added_ids:
            wait_until(partial(self.is_served, id), f"{id} is served", 30, 0.5)
        assert_true(not get_counts(self.index).failed, "Some images failed to index.")
        return time.monotonic() - start_time

    def kill_lease_owner(self, lease: Lease) -> bool:
        """Kill and restart the worker that holds `lease`. Return whether its job was unfinished."""
        worker = next(w for w in self.workers if lease.pid in [p.pid for p in w.get_process_tree()])
        # Suspend it first: after it exits, another process can delete its lease at any time.
        os.kill(lease.pid, signal.SIGSTOP)
        was_unfinished = Lease.objects.filter(id=lease.id).exists()
        worker.kill()
        worker.start()
        return was_unfinished
