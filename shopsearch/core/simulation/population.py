"""Simulated users who differ in noise, attention, knowledge, first turn and time budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.dialogue import (
    DEFAULT_PROFILE,
    DEFAULT_SECONDS,
    DEFAULT_SKIP_RATES,
    UserProfile,
)
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.ranking.likelihoods import Evidence
from shopsearch.core.simulation.episode import Episode
from shopsearch.core.simulation.first_turns import describe_target, simulate_photo, simulate_query
from shopsearch.core.simulation.perception import NoisyPerception
from shopsearch.core.simulation.user import SimulatedUser

SPLIT_BUCKETS = {"train": range(7), "validation": range(7, 8), "test": range(8, 10)}
TARGET_COUNTS = {"train": 200, "validation": 100, "test": 200}
SKILL_RANGE = (0.0, 0.6)
TEXT_START_RATE, PHOTO_START_RATE = 0.35, 0.1
_MAX_TARGETS, _PERCEPTION_COUNT = 4000, 32


def select_targets(filtered_set: FilteredSet, split: str) -> Array:
    """Return shuffled rows whose group key hashes to `split`; all rows if any split is empty."""
    catalog = filtered_set.catalog
    rows = catalog.get_primary_image_rows()
    rows = np.random.default_rng(0).permutation(rows[filtered_set.row_mask[rows]])[:_MAX_TARGETS]
    group_keys = [catalog.get_group_key(catalog.get_product_id(row)) for row in rows]
    buckets = np.array([crc32(key.encode()) % 10 for key in group_keys])
    masks = {name: np.isin(buckets, members) for name, members in SPLIT_BUCKETS.items()}
    return rows[masks[split]] if all(mask.any() for mask in masks.values()) else rows


@dataclass
class UserPopulation:
    filtered_set: FilteredSet
    sketches: Mapping[int, Evidence | None]  # a synthetic sketch for each target row
    seconds: Mapping[str, float] = field(default_factory=DEFAULT_SECONDS.copy)
    skip_rates: Mapping[str, float] = field(default_factory=DEFAULT_SKIP_RATES.copy)
    seed: int = 0
    profile: UserProfile = DEFAULT_PROFILE
    encode_text: Callable[[str], Array] | None = None  # If None, a query has only keywords.

    def __post_init__(self) -> None:
        rng, catalog = np.random.default_rng(self.seed), self.filtered_set.catalog
        noise_scales = (rng.uniform(0.35, 0.75) for _ in range(_PERCEPTION_COUNT))
        self._perceptions = [NoisyPerception(catalog, rng, scale) for scale in noise_scales]
        self._targets = list(self.sketches)

    def start_episode(self, user_index: int) -> Episode:
        return Episode.start(self.filtered_set, self.get_user(user_index), self.profile)

    def get_user(self, index: int) -> SimulatedUser:
        rng = np.random.default_rng([self.seed, index])
        catalog, target = self.filtered_set.catalog, self._targets[index % len(self._targets)]
        facet_values, start_draw = describe_target(catalog, target, rng), rng.random()
        first_turn = None
        if start_draw < TEXT_START_RATE:
            first_turn = simulate_query(facet_values, self.encode_text)
        elif start_draw < TEXT_START_RATE + PHOTO_START_RATE:
            first_turn = simulate_photo(catalog, target, rng)
        return SimulatedUser(
            target=target,
            first_turn=first_turn,
            facet_values={
                name: values
                for name, values in facet_values.items()
                if rng.random() < self.profile.estimate_answer_rate(catalog, name)
            },
            facet_lapse_rate=rng.uniform(0.05, 0.3),
            pick_lapse_rate=rng.uniform(0, 0.15),
            overlook_rate=rng.uniform(0.05, 0.35),
            reports_seen=rng.random() < 0.85,
            sketch=self.sketches[target],
            answer_noise=rng.uniform(0.4, 0.9),
            pick_noise=rng.uniform(0.06, 0.14),
            vocabulary_fraction=rng.uniform(0.3, 0.8),
            lapse_rate=float(rng.choice([0, 0.05, 0.2], p=[0.7, 0.2, 0.1])),
            time_budget_seconds=int(rng.choice([45, 60, 120, 180], p=[0.1, 0.25, 0.5, 0.15])),
            perception=self._perceptions[rng.integers(_PERCEPTION_COUNT)],
            seed=int(rng.integers(2**31)),
            seconds=self.seconds,
            skip_rates=self.skip_rates,
        )
