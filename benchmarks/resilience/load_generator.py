"""Simulated users who post random turns to the REST API and record the acknowledged ones."""

import io
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Self

import httpx
from PIL import Image, ImageDraw

Json = dict[str, Any]

TURNS_PER_SESSION = 10
QUERY_TERMS = (
    ("red", "black", "tall", "leather", "flat", "shiny"),
    ("boots", "heels", "sandals", "shoes"),
)


def create_http_client() -> httpx.Client:
    # Keep-alive is disabled: reusing a connection while the server closes it raises an error.
    return httpx.Client(timeout=120, trust_env=False, verify=False, headers={"Connection": "close"})


class LoadGenerator:
    """Runs one thread per user. Requests are distributed round-robin over `api_urls`."""

    def __init__(self, api_urls: Sequence[str], user_count: int, pause_seconds: float) -> None:
        self.latencies_ms: list[float] = []
        self.errors: Counter[str] = Counter()
        self._api_urls, self._pause_seconds = api_urls, pause_seconds
        self._acknowledged_turn_ids: dict[str, set[int]] = defaultdict(set)  # by session ID
        self._lock, self._stop_event = threading.Lock(), threading.Event()
        self._threads = [
            threading.Thread(target=self._run_user, args=[n]) for n in range(user_count)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stop_event.set()
        for thread in self._threads:
            thread.join()

    def count_lost_turns(self) -> int:
        lost_count = 0
        with create_http_client() as client:
            for session_id, turn_ids in self._acknowledged_turn_ids.items():
                state = client.get(f"{self._api_urls[0]}sessions/{session_id}/").json()
                lost_count += len(turn_ids - {turn["id"] for turn in state.get("turns", ())})
        return lost_count

    def _run_user(self, seed: int) -> None:
        rng, state, step = random.Random(seed), None, seed
        with create_http_client() as client:
            while not self._stop_event.wait(rng.uniform(0, 2 * self._pause_seconds)):
                api_url, step = self._api_urls[step % len(self._api_urls)], step + 1
                if state is None or len(state["turns"]) >= TURNS_PER_SESSION:
                    text = " ".join(map(rng.choice, QUERY_TERMS))
                    state = self._post(client, f"{api_url}sessions/", json={"text": text})
                else:
                    url = f"{api_url}sessions/{state['id']}/turns/"
                    state = self._post(client, url, **build_answer_request(state, rng)) or state

    def _post(self, client: httpx.Client, url: str, **request: Any) -> Json | None:
        start_time, state = time.monotonic(), None
        try:
            response = client.post(url, **request)
            state = response.json() if response.status_code == 201 else None
            error = f"HTTP {response.status_code}" if not state else ""
            error = error or ("" if state and state["results"] else "no results")
        except httpx.TransportError as exception:
            error = type(exception).__name__
        with self._lock:
            self.latencies_ms.append(1000 * (time.monotonic() - start_time))
            if error:
                self.errors[error] += 1
                return None
            assert state
            self._acknowledged_turn_ids[state["id"]].update(turn["id"] for turn in state["turns"])
        return state


def build_answer_request(state: Json, rng: random.Random) -> Json:
    """Return httpx keyword arguments that post a random answer to the current prompt."""
    prompt = state["prompt"] or {"kind": "none"}
    if prompt["kind"] == "sketch":
        return build_sketch_request(rng)
    if prompt["kind"] == "pick":
        option_ids = [product["id"] for product in prompt["products"]]
        return {"json": {"kind": "pick", "product": rng.choice(option_ids), "among": option_ids}}
    product = prompt.get("product") or rng.choice(state["results"])
    if not state["attributes"]:
        return {"json": {"kind": "like", "product": product["id"]}}
    attribute = prompt.get("attribute") or rng.choice(state["attributes"])["key"]
    turn = {"kind": "compare", "product": product["id"], "attribute": attribute}
    return {"json": turn | {"answer": rng.choice(["more", "less", "same"])}}


def build_sketch_request(rng: random.Random) -> Json:
    """Return httpx keyword arguments that post the outline of a boot of random height."""
    top, image, buffer = rng.randint(20, 150), Image.new("RGB", (300, 300), "white"), io.BytesIO()
    points = [(20, 260), (40, 220), (170, 180), (175, top), (270, top), (280, 260), (20, 260)]
    ImageDraw.Draw(image).line(points, "black", 3)
    image.save(buffer, "PNG")
    return {"data": {"kind": "sketch"}, "files": {"image": ("sketch.png", buffer.getvalue())}}
