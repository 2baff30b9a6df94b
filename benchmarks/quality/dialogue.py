"""The fraction of simulated users who find their target with the policy that the shop serves.

The example shop in SHOP_DATA must have DATA/zappos/products.csv imported, indexed and trained.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.common.catalogs import OUTPUT_DIRECTORY
from benchmarks.quality import zappos_users
from benchmarks.quality.dialogue_baselines import FilterBaseline, QdrantBaseline
from shopsearch.core.dialogue import PROMPT_KINDS, UserProfile
from shopsearch.core.evaluation.methods import UNTRAINED_METHODS
from shopsearch.core.evaluation.metrics import (
    TIME_HORIZON_SECONDS,
    EpisodeResult,
    MethodComparison,
    run_episode,
)
from shopsearch.core.evaluation.reference import load_reference_users
from shopsearch.core.evaluation.report import format_table
from shopsearch.core.ranking.likelihoods import Evidence
from shopsearch.core.ranking.likelihoods.pick import PickModel
from shopsearch.core.simulation.episode import PromptSelector, make_policy_selector
from shopsearch.core.simulation.perception import CsvPerception
from shopsearch.core.simulation.user import SimulatedUser

SERVED_METHOD = "served"
PARTS = ("users", "ablations", "schedules", "paper", "filters", "qdrant")
_METHODS_BY_PART = {
    "schedules": ("facets_first", "facets_then_picks", "facets_in_turn", "picks_first"),
    "paper": ("ws", "prr", "sk_prr"),
}
# One attention mode with the snapshot's own feature weights, which are not fitted to people.
_UNFITTED_PICK_MODEL = PickModel(((8.0,) * 5,), (1.0,), 0.04)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--searches", type=int, help="Per method. Default: three per sketch.")
    parser.add_argument("--tune-searches", type=int, default=150, help="Per Qdrant query.")
    arguments = parser.parse_args()
    simulator = zappos_users.open_shop()
    from shopsearch.serving.policy import load_active_policy

    catalog, filtered_set, directory = (
        simulator.catalog,
        simulator.filtered_set,
        arguments.data / "zappos",
    )
    policy = load_active_policy(simulator.index, catalog)
    print(f"The shop serves the {'learned' if policy else 'greedy'} policy.", flush=True)
    served = make_policy_selector(policy)
    facet_values = zappos_users.read_facet_values(arguments.data, catalog)
    load_users = partial(
        load_reference_users,
        catalog,
        directory / "perception-human.csv",
        directory / "sketches.csv",
    )
    calibrate = partial(
        zappos_users.add_behavior,
        facet_values=facet_values,
        pick_lapse_rate=zappos_users.CALIBRATED_PICK_LAPSE_RATE,
    )
    users = calibrate(load_users(simulator.encode_sketch, limit=arguments.searches))

    def run(
        selector: PromptSelector,
        users: Sequence[SimulatedUser] = users,
        profile: UserProfile = simulator.profile,
    ) -> list[EpisodeResult]:
        return [run_episode(filtered_set, user, selector, profile, 0) for user in users]

    results = {SERVED_METHOD: run(served)}
    if "users" in arguments.parts:
        typing_users = [zappos_users.add_typed_query(u, simulator.encode_text) for u in users]
        perception = CsvPerception(catalog, directory / "perception.csv")
        low_noise_users = [replace(u, perception=perception, pick_lapse_rate=0) for u in users]
        results["starting with words"] = run(served, typing_users)
        results["low-noise user"] = run(served, low_noise_users)
    if "ablations" in arguments.parts:
        unfitted_profile = replace(simulator.profile, pick_model=_UNFITTED_PICK_MODEL)
        other_kinds = [kind for kind in PROMPT_KINDS if kind != "facet"]
        results["greedy policy"] = run(make_policy_selector(None))
        results["no fitted likeness"] = run(served, profile=unfitted_profile)
        results["no seen"] = run(served, [replace(user, reports_seen=False) for user in users])
        results["no facet prompts"] = run(make_policy_selector(policy, other_kinds))
    for part in arguments.parts:
        results |= {name: run(UNTRAINED_METHODS[name]) for name in _METHODS_BY_PART.get(part, ())}
    if "filters" in arguments.parts:
        filters = FilterBaseline(filtered_set, facet_values)
        results["filters"] = [filters.run_episode(user, user.facet_lapse_rate) for user in users]
        results["filters, no wrong answers"] = [filters.run_episode(user, 0) for user in users]
    if "qdrant" in arguments.parts:
        with tempfile.TemporaryDirectory() as shard_directory:
            qdrant = QdrantBaseline(filtered_set, Path(shard_directory) / "shard")
            tuning_users = load_users(
                lambda _: Evidence(), split="tune", limit=arguments.tune_searches
            )
            for name in qdrant.select_best_queries(calibrate(tuning_users)):
                results[f"Qdrant, {name}"] = [
                    qdrant.run_episode(user, name, TIME_HORIZON_SECONDS) for user in users
                ]

    summary = MethodComparison([user.target for user in users], results).summarize(SERVED_METHOD)
    print(format_table(summary, SERVED_METHOD))
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    (OUTPUT_DIRECTORY / "dialogue.json").write_text(json.dumps(summary))


if __name__ == "__main__":
    main()
