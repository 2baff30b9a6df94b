"""Time sequential sessions that answer prompts, with text and filter turns at fixed positions."""

import random
from collections import defaultdict

import httpx

from benchmarks.resilience.load_generator import QUERY_TERMS, Json, build_answer_request

SESSION_COUNT, TURN_COUNT = 20, 30
TEXT_TURN_NUMBERS, FILTER_TURN_NUMBERS = (1, 8, 18), (5, 12, 22, 26)
ALL_TURNS = "any turn"


def time_turns(api_url: str) -> dict[str, list[float]]:
    """Return client-side milliseconds by turn kind, and for the third and the last turn."""
    timings: dict[str, list[float]] = defaultdict(list)
    headers = {"Connection": "close"}  # Lets any gunicorn worker accept each turn.
    for seed in range(SESSION_COUNT):
        rng = random.Random(seed)
        with httpx.Client(base_url=api_url, headers=headers, trust_env=False) as client:
            state = client.post("sessions/", json={}).raise_for_status().json()
            for turn_number in range(1, TURN_COUNT + 1):
                request = _build_turn_request(turn_number, state, rng)
                response = client.post(f"sessions/{state['id']}/turns/", **request, timeout=120)
                state = response.raise_for_status().json()
                assert state["results"]
                assert state["facets"]
                labels = [f"turn {turn_number}"] if turn_number in (3, TURN_COUNT) else []
                for label in (ALL_TURNS, state["turns"][-1]["kind"], *labels):
                    timings[label].append(1000 * response.elapsed.total_seconds())
    return timings


def _build_turn_request(turn_number: int, state: Json, rng: random.Random) -> Json:
    if turn_number in TEXT_TURN_NUMBERS:
        brand = rng.choice(state["results"])["title"].split()[0] if turn_number > 1 else ""
        return {"json": {"kind": "text", "text": " ".join([brand, *map(rng.choice, QUERY_TERMS)])}}
    if turn_number in FILTER_TURN_NUMBERS:
        facet = rng.choice(["category", "gender", "material", "brand"])
        values = [entry["value"] for entry in rng.choices(state["facets"][facet][:5], k=2)]
        max_price = rng.choice([None, rng.randrange(100, 300)])
        return {"json": {"kind": "filter", "facets": {facet: values}, "max_price": max_price}}
    return build_answer_request(state, rng)
