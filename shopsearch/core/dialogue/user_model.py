"""The model of a user from which each prompt type simulates a response."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.dialogue.profile import UserProfile
from shopsearch.core.dialogue.prompt import Prompt
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import Evidence


class Perception(Protocol):
    attribute_keys: list[str]

    def get_features(self, rows: Array) -> Array:
        """Return (n, k) features whose Euclidean distance is the perceived dissimilarity."""

    def get_attribute_values(self, rows: Array) -> Array:
        """Return (attributes, n) z-scores; NaN where an attribute does not apply."""


@dataclass(frozen=True)
class UserModel:
    """A user searching for the row `target`. The defaults are those of the reference user."""

    target: int
    perception: Perception
    sketch: Evidence | None
    seed: int
    answer_noise: float = 0.6
    tie_threshold: float = 0.7
    pick_noise: float = 0.1
    vocabulary_fraction: float = 5 / 9  # of the attributes, used in unprompted comparisons
    pick_lapse_rate: float = 0.0
    facet_values: Mapping[str, Collection[str]] = field(default_factory=dict)  # known of the target
    facet_lapse_rate: float = 0.2

    def choose_nearest(self, rows: Sequence[int], rng: np.random.Generator, is_lapse: bool) -> int:
        """Return the index in `rows` of the row nearest to the target, under Gumbel noise."""
        features = self.perception.get_features(np.array([self.target, *rows]))
        distances = np.linalg.norm(features[1:] - features[0], axis=1)
        noise = rng.gumbel(size=len(distances))
        is_lapse |= rng.random() < self.pick_lapse_rate
        return int((-noise if is_lapse else distances - self.pick_noise * noise).argmin())


class SimulatedTurn(NamedTuple):
    prompt: Prompt
    belief: Belief
    profile: UserProfile
    rng: np.random.Generator
    is_lapse: bool  # whether to answer uniformly at random
