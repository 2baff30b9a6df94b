"""The gain from refitting the pick model to the finished searches of users with other preferences.

These simulated users weight the feature blocks unlike any default attention mode. The example
shop in SHOP_DATA must have DATA/zappos/products.csv imported and indexed.
"""

import argparse
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from benchmarks.quality import zappos_users
from shopsearch.core.dialogue import DEFAULT_PROFILE
from shopsearch.core.dialogue.calibration import FinishedSearch, fit_pick_model
from shopsearch.core.evaluation.metrics import MethodComparison, run_episode
from shopsearch.core.evaluation.report import format_table
from shopsearch.core.ranking.likelihoods import PickEvidence
from shopsearch.core.simulation.episode import Episode, make_policy_selector, rollout
from shopsearch.core.simulation.perception import NoisyPerception
from shopsearch.core.simulation.user import SimulatedUser

# Mostly the silhouette and the mean color, with little of the encoder's layers.
BLOCK_SCALES = (1.5, 1.5, 10.0, 2.0, 26.0)
SEARCH_COUNTS, TEST_COUNT = (100, 1000), 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, simulator = parser.parse_args().data, zappos_users.open_shop()
    catalog, filtered_set = simulator.catalog, simulator.filtered_set
    rng, facet_values = np.random.default_rng(0), zappos_users.read_facet_values(data, catalog)
    perception = NoisyPerception(catalog, rng, block_scales=BLOCK_SCALES)
    targets = rng.permutation(sorted(facet_values)).tolist()
    users = [
        SimulatedUser(target, perception, None, seed) for target, seed in zip(targets, count())
    ]
    users = zappos_users.add_behavior(users, facet_values, zappos_users.CALIBRATED_PICK_LAPSE_RATE)
    selector = make_policy_selector(None)

    def finish_search(user: SimulatedUser) -> FinishedSearch | None:
        for episode in rollout(Episode.start(filtered_set, user), selector):
            if episode.is_found or episode.elapsed_seconds > 180:
                picks = [item for item in episode.belief.evidence if isinstance(item, PickEvidence)]
                return FinishedSearch(user.target, picks if episode.is_found else [], user.seed)
        return None

    finished = list(
        islice(filter(None, map(finish_search, users[TEST_COUNT:])), max(SEARCH_COUNTS))
    )
    profiles = {"default": DEFAULT_PROFILE}
    for search_count in SEARCH_COUNTS:
        searches = [search for search in finished[:search_count] if search.picks]
        fit = fit_pick_model(catalog, searches, DEFAULT_PROFILE.pick_model)
        print(f"{search_count} searches, {len(searches)} with a pick: {fit}", flush=True)
        if fit and fit.is_improvement:
            profiles[f"{search_count} searches"] = replace(DEFAULT_PROFILE, pick_model=fit.model)
    results = {
        name: [run_episode(filtered_set, user, selector, profile, 0) for user in users[:TEST_COUNT]]
        for name, profile in profiles.items()
    }
    summary = MethodComparison(targets[:TEST_COUNT], results).summarize("default")
    print(format_table(summary, "default"))


if __name__ == "__main__":
    main()
