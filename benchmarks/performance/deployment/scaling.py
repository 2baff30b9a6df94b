"""Measure publishing, edits, turns and endpoints at each catalog size, and compare the sizes."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from django.db import connection

from benchmarks.common.timing import time_call
from benchmarks.performance.deployment.endpoints import EndpointBenchmark, Timings, time_commands
from benchmarks.performance.deployment.seed import BulkLoader
from benchmarks.performance.deployment.turns import ALL_TURNS, TURN_COUNT, time_turns
from benchmarks.resilience.driver import ShopDriver
from benchmarks.resilience.stack import ServiceStack, WebNode
from shopsearch.core.sketch import config
from shopsearch.scheduler.dispatch import run_until_finished
from shopsearch.serving.catalog_cache import clear_cache, get_catalog
from shopsearch.storage.index_state import load_index_state

WEB_WORKER_COUNT, EDIT_COUNT = 2, 5
PUBLISH_SCRIPT = """
import shopsearch
from shopsearch.jobs.runner import JobOutcome
from shopsearch.scheduler.dispatch import run_job
assert run_job(shopsearch.get_index(), "snapshot") is JobOutcome.FINISHED
"""


class ScalingBenchmark:
    def __init__(self, stack: ServiceStack, data_directory: Path) -> None:
        self.stack, self.shop, self.size = stack, ShopDriver(stack), 0
        self._loader = BulkLoader(self.shop.index, data_directory)
        self._turn_timings: dict[int, Timings] = {}
        self._endpoint_timings: dict[int, Timings] = {}

    def grow_catalog(self, size: int) -> None:
        load_ms, _ = time_call(lambda: self._loader.load_products(size))
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            size_gb = cursor.fetchone()[0] / 1e9
        print(f"\n{size:,} synthetic products, loaded in {load_ms / 1000:.0f} s: {size_gb:.2f} GB")
        self._measure_publishing()
        if not self.size:
            self._train_sketch_model()
        self.shop.cancel_training()
        self.size = size

    def measure_serving(self, *, turns: bool, endpoints: bool) -> None:
        """Edits are measured first, so that requests use a delta segment, as in production."""
        node = self.stack.start_web_node("web", WEB_WORKER_COUNT)
        startup_ms, _ = time_call(node.wait_until_ready)
        _print_result(f"gunicorn first responds after {startup_ms / 1000:.1f} s")
        self.shop.web_nodes, worker = [node], self.stack.start_worker("worker")
        self.shop.measure_edit_latency()  # Includes worker startup and model loading.
        edit_seconds = median(self.shop.measure_edit_latency() for _ in range(EDIT_COUNT))
        _print_result(f"a new product and image are served {edit_seconds:.1f} s after saving")
        worker_mb = _get_private_mb(worker.get_process_tree()[-1])
        _print_result(f"the Celery worker's private memory: {worker_mb:.0f} MB")
        worker.kill()
        if turns:
            initial_seconds = _get_cpu_seconds(node)
            self._turn_timings[self.size] = timings = time_turns(node.api_url)
            cpu_ms = 1000 * (_get_cpu_seconds(node) - initial_seconds) / len(timings[ALL_TURNS])
            _print_result(f"the web workers' mean CPU time: {cpu_ms:.1f} ms per turn")
            for name, samples in sorted(timings.items()):
                p50, p95 = np.percentile(samples, [50, 95])
                _print_result(f"{name} ({len(samples)}): median {p50:.1f} ms, p95 {p95:.1f} ms")
        if endpoints:
            self._endpoint_timings[self.size] = EndpointBenchmark(node, self.shop.index).run()
        _print_memory(node)
        node.kill()
        if endpoints:
            self._endpoint_timings[self.size] |= time_commands(self.stack)

    def print_summary(self) -> None:
        print("\nFirst and median ms, at", " and ".join(f"{n:,}" for n in self._endpoint_timings))
        sort_timings = self._endpoint_timings[max(self._endpoint_timings)]
        for name in sorted(sort_timings, key=lambda name: -median(sort_timings[name])):
            columns = [timings[name] for timings in self._endpoint_timings.values()]
            print(*(f"{samples[0]:8.0f}{median(samples):8.0f}" for samples in columns), "", name)
        min_size = min(self._turn_timings)
        baseline_ms = median(self._turn_timings[min_size][ALL_TURNS])
        for size, timings in self._turn_timings.items():
            p50, p95 = np.percentile(timings[ALL_TURNS], [50, 95])
            late_ms, early_ms = (median(timings[f"turn {number}"]) for number in (TURN_COUNT, 3))
            print(
                f"A turn through gunicorn at {size:,}: {p50:.1f} ms, {p50 / baseline_ms:.2f} times "
                f"that at {min_size:,}; p95 {p95:.0f} ms\n"
                f"Turn {TURN_COUNT} at {size:,}: {late_ms:.1f} ms, "
                f"{late_ms / early_ms:.2f} times turn 3"
            )

    def _measure_publishing(self) -> None:
        """Publish in a subprocess, to isolate its peak memory."""
        start_time, peak_mb, cpu_seconds = time.monotonic(), 0.0, 0.0
        command = self.stack.start_command("staff", "shell", "-c", PUBLISH_SCRIPT)
        while command.poll() is None:
            with suppress(psutil.Error):
                process = psutil.Process(command.pid)
                memory, cpu_seconds = process.memory_info(), sum(process.cpu_times()[:2])
                peak_mb = max(peak_mb, (memory.rss - memory.shared) / 1e6)
            time.sleep(0.05)
        assert not command.returncode, command.communicate()[0]
        duration = f"{time.monotonic() - start_time:.0f} s ({cpu_seconds:.0f} s of CPU)"
        _print_result(f"published in {duration}, with a peak of {peak_mb:.0f} MB")
        clear_cache()
        open_ms, _ = time_call(lambda: get_catalog(self.shop.index))
        size_mb = sum(load_index_state(self.shop.index).file_sizes.values()) / 1e6
        _print_result(f"the snapshot has {size_mb:,.0f} MB, and opens in {open_ms:.0f} ms")

    def _train_sketch_model(self) -> None:
        """Train a full-size generator for two steps, so that web workers load a realistic model."""
        config.CPU_CONFIG = config.GPU_CONFIG = replace(
            config.CPU_CONFIG, max_images=64, sketch_count=16, held_out_count=8, step_count=2
        )
        run_until_finished(self.shop.index, "sketch")


def _get_cpu_seconds(node: WebNode) -> float:
    return float(sum(sum(process.cpu_times()[:2]) for process in node.get_process_tree()))


def _print_memory(node: WebNode) -> None:
    workers = node.get_process_tree()[1:]
    private_mb = " and ".join(f"{_get_private_mb(worker):.0f}" for worker in workers)
    rss_mb = max(worker.memory_info().rss for worker in workers) / 1e6
    _print_result(f"the web workers' private memory: {private_mb} MB, of {rss_mb:,.0f} MB RSS")


def _get_private_mb(process: psutil.Process) -> float:
    """Count private dirty pages only: clean file-backed pages are shared between processes."""
    return float(sum(region.private_dirty for region in process.memory_maps()) / 1e6)


def _print_result(message: str) -> None:
    print(f"  {message}  [load {os.getloadavg()[0]:.1f}]", flush=True)
