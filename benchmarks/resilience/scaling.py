"""Horizontal scaling: workers split a rebuild, and web nodes share only database and storage."""

import random
import re
import time

import psutil

from benchmarks.common.processes import wait_until
from benchmarks.resilience.driver import ShopDriver, assert_true
from benchmarks.resilience.load_generator import Json, build_sketch_request, create_http_client
from catalog.demo.processes import ChildProcess
from shopsearch.models import SourceImage

TARGET_WEB_RSS_MB = 300


def measure_edits(shop: ShopDriver) -> str:
    latencies = sorted(shop.measure_edit_latency() for _ in range(5))
    return f"a new product with a new image was served in {latencies[2]:.1f} s (median of 5)"


def split_rebuild(shop: ShopDriver) -> str:
    initial_counts = list(map(_count_encoded_images, shop.workers))
    shop.start_rebuild()
    elapsed_seconds = shop.wait_until_consistent()
    counts = [
        _count_encoded_images(w) - n for w, n in zip(shop.workers, initial_counts, strict=True)
    ]
    image_count = SourceImage.objects.values("digest").distinct().count()
    assert_true(sum(counts) == image_count, f"{counts} images encoded; expected {image_count}.")
    assert_true(all(counts), f"A worker encoded no images: {counts}.")
    return f"{' + '.join(map(str, counts))} of {image_count} images, in {elapsed_seconds:.0f} s"


def alternate_nodes(shop: ShopDriver) -> str:
    api_urls = [node.api_url for node in shop.web_nodes]
    with create_http_client() as client:
        state = client.post(f"{api_urls[0]}sessions/", json={"text": "boots"}).json()
        urls = [f"{api_url}sessions/{state['id']}/" for api_url in api_urls]
        for step in range(1, 9):
            like: Json = {"json": {"kind": "like", "product": state["results"][step]["id"]}}
            request = build_sketch_request(random.Random(0)) if step == 1 else like
            state = client.post(f"{urls[step % 2]}turns/", **request).raise_for_status().json()
            other_state = client.get(urls[1 - step % 2]).json()
            ids, other_ids = ([p["id"] for p in s["results"]] for s in (state, other_state))
            assert_true(ids == other_ids, "The nodes returned different results.")
        response = client.get(client.get(urls[0]).json()["turns"][1]["image"])
        assert_true(response.status_code == 200, "A node cannot serve the other node's upload.")
    return "8 alternating turns, with identical results from both nodes after each"


def use_query_worker(shop: ShopDriver) -> str:
    """Measure a web node's memory with QUERY_QUEUE set, and its keyword fallback."""
    settings = {"QUERY_QUEUE": "queries"}
    worker = shop.stack.start_worker("queries", "-Q", "queries", "--pool", "threads", **settings)
    wait_until(lambda: "ready." in worker.read_log(), "the query worker starts")
    node = shop.stack.start_web_node("web-small", 1, **settings)
    node.wait_until_ready()
    with create_http_client() as client:
        session_id = client.post(f"{node.api_url}sessions/", json={}).json()["id"]
        url = f"{node.api_url}sessions/{session_id}/turns/"
        request = build_sketch_request(random.Random(1))
        wait_until(
            lambda: client.post(url, **request).is_success,
            "a sketch is encoded",
            interval_seconds=1,
        )
        for text in ("red", "leather", "Stiefel"):
            client.post(url, json={"kind": "text", "text": text}).raise_for_status()
        process = node.get_process_tree()[1]
        memory = process.memory_info()
        assert_true(not _has_runtime(process), "The web process loaded an inference runtime.")

        worker.kill()
        id = shop.added_ids[0] if shop.added_ids else shop.add_product()
        shop.wait_until_consistent()
        latencies = []
        for query in (id, f"{id} shoe"):
            start_time = time.monotonic()
            response = client.get(f"{node.api_url}search/", params={"q": query}).raise_for_status()
            latencies.append(time.monotonic() - start_time)
            assert_true(response.json()["results"][0]["id"] == id, f"{query!r} did not find {id}.")
    node.kill()
    return (
        f"neither PyTorch nor ONNX Runtime; RSS {memory.rss / 1e6:.0f} MB, which "
        f"{'meets' if memory.rss < TARGET_WEB_RSS_MB * 1e6 else 'MISSES'} the target of "
        f"{TARGET_WEB_RSS_MB} ({memory.shared / 1e6:.0f} MB is shared); with the query worker "
        f"stopped, keyword search took {latencies[0]:.1f} s, then {latencies[1]:.1f} s"
    )


def _count_encoded_images(worker: ChildProcess) -> int:
    return sum(map(int, re.findall(r"Encoded (\d+) images", worker.read_log())))


def _has_runtime(process: psutil.Process) -> bool:
    return any(re.search("libtorch|onnxruntime", region.path) for region in process.memory_maps())
