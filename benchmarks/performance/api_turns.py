"""Latency and query counts of REST requests that do not run the encoder, on 6,000 Zappos shoes."""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.common.api_client import InProcessApiClient, Json

SESSION_COUNT = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    directory = parser.parse_args().data / "zappos"
    client, rng = InProcessApiClient(directory / "products.csv"), random.Random(0)
    samples: dict[str, list[tuple[float, float, int]]] = defaultdict(list)

    def time_request(name: str, send_request: Callable[[], Json]) -> Json:
        with CaptureQueriesContext(connection) as queries:
            wall_time, cpu_time = time.perf_counter(), time.process_time()
            body = send_request()
            wall_time, cpu_time = time.perf_counter() - wall_time, time.process_time() - cpu_time
        samples[name].append((1000 * wall_time, 1000 * cpu_time, len(queries)))
        return body

    for sketch_path in rng.sample(sorted((directory / "sketches").iterdir()), SESSION_COUNT):
        time_request("start", partial(client.post, "sessions/"))
        url = f"sessions/{client.start_image_session('sketch', sketch_path)['id']}/"
        state = client.post(f"{url}turns/", kind="text", text="black leather")
        for turn_number in range(3, 31):
            turn = _sample_turn(state, rng)
            state = time_request(turn["kind"], partial(client.post, f"{url}turns/", **turn))
            samples["any turn"].append(samples[turn["kind"]][-1])
            if turn_number in (3, 30):
                samples[f"turn {turn_number}"].append(samples[turn["kind"]][-1])
        for limit in (24, 100):
            time_request(f"page of {limit}", partial(client.get, f"{url}results/", limit=limit))
        time_request("why", partial(client.get, f"{url}why/", product=state["results"][0]["id"]))
        time_request("suggestions", partial(client.get, "suggestions/", q="leather s"))

    print(f"{'':12} {'median ms':>10} {'p95 ms':>8} {'CPU ms':>8} {'queries':>8}")
    for name, rows in sorted(samples.items()):
        wall_ms, cpu_ms, query_count = np.median(rows, axis=0)
        p95_ms = np.percentile(rows, 95, axis=0)[0]
        print(f"{name:12} {wall_ms:10.1f} {p95_ms:8.1f} {cpu_ms:8.1f} {query_count:8.0f}")


def _sample_turn(state: Json, rng: random.Random) -> Json:
    shown_ids = [product["id"] for product in state["results"][:12]]
    product_id, key = rng.choice(shown_ids), rng.choice(state["attributes"])["key"]
    gender = rng.choice(state["facets"]["gender"][:2])["value"]
    turns: list[Json] = [
        {"kind": "pick", "product": product_id, "among": shown_ids},
        {"kind": "compare", "product": product_id, "attribute": key, "answer": "more"},
        {"kind": "like", "product": product_id},
        {"kind": "filter", "facets": {"gender": [gender]}},
        {"kind": "skip"},
    ]
    return rng.choices(turns, [4, 3, 1, 1, 1])[0]


if __name__ == "__main__":
    main()
