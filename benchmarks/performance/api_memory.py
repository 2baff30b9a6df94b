"""A gunicorn worker's memory and latency, with an in-process encoder and with a query worker."""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.common.api_client import InProcessApiClient
from benchmarks.common.catalogs import OUTPUT_DIRECTORY

QUEUE = "benchmark-queries"
SESSION_COUNT = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--catalog", default="products.csv")
    parser.add_argument("--broker", default=f"sqla+sqlite:///{OUTPUT_DIRECTORY / 'broker.sqlite3'}")
    arguments = parser.parse_args()
    directory = arguments.data / "zappos"
    InProcessApiClient(directory / arguments.catalog)  # Imports and indexes the catalog.
    os.environ["CELERY_BROKER_URL"] = arguments.broker
    for queue in (None, QUEUE):
        print("With a query worker" if queue else "With the encoder in the web process")
        os.environ["SHOPSEARCH"] = json.dumps({"QUERY_QUEUE": queue, "RATE_LIMITS": None})
        with ExitStack() as stack:
            if queue:
                stack.enter_context(
                    run_module(f"celery -q -A catalog worker -Q {queue} -P threads")
                )
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            command = f"gunicorn -c python:catalog.gunicorn -b fd://{listener.fileno()}"
            server = stack.enter_context(run_module(command, pass_fds=[listener.fileno()]))
            measure_latency(listener.getsockname()[1], directory, wait_for_worker=bool(queue))
            memory = psutil.Process(server.pid).children()[0].memory_full_info()
            print(f"  RSS {memory.rss / 2**20:.0f} MiB, USS {memory.uss / 2**20:.0f} MiB")


def measure_latency(port: int, directory: Path, wait_for_worker: bool) -> None:
    base_url = f"http://127.0.0.1:{port}/search/api/v1/"
    image_directories = {"sketch": directory / "sketches", "photo": directory / "images"}
    paths = {kind: sorted(path.iterdir()) for kind, path in image_directories.items()}
    latencies: dict[str, list[float]] = {"text": [], "sketch": [], "photo": []}
    with httpx.Client(base_url=base_url, timeout=300, trust_env=False) as client:
        client.get("docs/")  # Blocks until the server has warmed up.
        probe = {"image": paths["photo"][-1].read_bytes()}
        while wait_for_worker and client.post("search/", files=probe).status_code == 503:
            time.sleep(1)
        for n in range(SESSION_COUNT):
            url = f"sessions/{client.post('sessions/').json()['id']}/turns/"
            for kind, samples in latencies.items():
                files = {"image": paths[kind][n].read_bytes()} if kind in paths else None
                response = client.post(url, data={"kind": kind, "text": f"bootz {n}"}, files=files)
                samples.append(1000 * response.raise_for_status().elapsed.total_seconds())
    for kind, samples in latencies.items():
        median_ms = sorted(samples)[SESSION_COUNT // 2]
        print(f"  {kind}: first {samples[0]:.0f} ms, median {median_ms:.0f} ms")


@contextmanager
def run_module(command: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, "-m", *command.split()], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
