"""Latency of a complete turn: against one faiss scan, and at turn 30 against turn 3."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.common.timing import measure_median_ms, print_comparison, time_call
from benchmarks.performance.core.workload import Workload, compute_recall
from shopsearch.core.dialogue import select_next_prompt
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.results import PAGE_SIZE, get_ranked_ids
from shopsearch.core.simulation.episode import Episode

PROMPT_SCHEDULE = "pick pick sketch pick question pick pick compare pick question".split()  # noqa: SIM905


def run_turn(episode: Episode, stop: int | None = None) -> None:
    """Rank and select a prompt, from the episode's turns `[:stop]`."""
    belief = Belief(episode.belief.filtered_set, episode.belief.evidence[:stop])
    get_ranked_ids(belief, 0, PAGE_SIZE)
    select_next_prompt(belief, episode.history[:stop])


def measure_turn(workload: Workload, flat_index: Any) -> None:
    episodes = workload.simulate_episodes(PROMPT_SCHEDULE, 10)
    queries = [workload.catalog.get_candidates([e.user.target]).embeddings for e in episodes]
    faiss_ms = measure_median_ms(lambda query: flat_index.search(query, PAGE_SIZE), queries)
    recall = compute_recall(workload.all_products, [e.belief.evidence for e in episodes])
    elapsed_ms = workload.measure_cold_ms(episodes, run_turn)
    label, note = f"A turn at {workload.size:,}", f"{recall:.1%} of the exact top {PAGE_SIZE}"
    print_comparison(label, elapsed_ms, "one faiss 8-bit scan", faiss_ms, note)


def measure_long_session(workload: Workload) -> None:
    """Warm caches hold the previous turn's scores; cold caches are empty."""
    medians: dict[str, list[float]] = {"warm": [], "cold": []}
    for turn_count in (3, 30):
        episodes, warm_times = workload.simulate_episodes(PROMPT_SCHEDULE, turn_count), []
        for episode in episodes:
            workload.clear_caches()
            run_turn(episode, stop=-1)
            warm_times.append(time_call(partial(run_turn, episode))[0])
        medians["warm"].append(float(np.median(warm_times)))
        medians["cold"].append(workload.measure_cold_ms(episodes, run_turn))
    for cache_state, (early_ms, late_ms) in medians.items():
        label = f"Turn 30 at {workload.size:,}, {cache_state}"
        print(f"{label}: {late_ms:.1f} ms, {late_ms / early_ms:.2f} times turn 3")
