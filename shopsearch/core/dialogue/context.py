"""The inputs of a prompt builder: the belief, the history and statistics derived from them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shopsearch.core.dialogue.profile import DEFAULT_PROFILE, UserProfile
from shopsearch.core.dialogue.prompt import HistoryEntry, Prompt
from shopsearch.core.dialogue.sample import sample_belief
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.results import PAGE_SIZE

SUMMARY_FEATURE_COUNT = 6
SETTLED_PROBABILITY = 0.995

type PromptBuilder = Callable[[PromptContext], Prompt | None]


class PosteriorSummary(NamedTuple):
    """Statistics of a belief. Turns store them flattened, in this field order."""

    entropy: float
    std: float  # of the similarity features under the belief: about 1 under the prior
    top_mean: tuple[float, ...]  # the first page's mean of the leading similarity features

    @classmethod
    def from_values(cls, values: Sequence[float]) -> Self | None:
        """Return None for a turn that followed no prompt and so has no summary."""
        is_complete = len(values) == 2 + SUMMARY_FEATURE_COUNT
        return cls(values[0], values[1], tuple(values[2:])) if is_complete else None


class PromptContext:
    def __init__(
        self,
        belief: Belief,
        history: Sequence[HistoryEntry],
        profile: UserProfile = DEFAULT_PROFILE,
    ) -> None:
        self.belief, self.history, self.profile = belief, history, profile
        self.sample = sample_belief(belief)
        self._prompts: dict[PromptBuilder, Prompt | None] = {}

    def get_or_build(self, builder: PromptBuilder) -> Prompt | None:
        if builder not in self._prompts:
            self._prompts[builder] = builder(self)
        return self._prompts[builder]

    @cached_property
    def summary(self) -> PosteriorSummary:
        features, weights = self.sample.candidates.similarity_features, self.sample.weights
        std = (weights @ np.square(features - weights @ features).sum(axis=1)) ** 0.5
        top_mean = features[:PAGE_SIZE, :SUMMARY_FEATURE_COUNT].mean(axis=0)
        return PosteriorSummary(self.belief.entropy, float(std), tuple(top_mean.tolist()))

    @cached_property
    def is_settled(self) -> bool:
        """Whether the user gave a product code, and one group has nearly all of the probability.

        A high probability alone is not enough: text and photo likelihoods can be overconfident.
        """
        belief = self.belief
        if not belief.exact_matches:
            return belief.filtered_set.group_count == 1
        groups = belief.candidates.group_ids
        is_top_group = groups == groups[belief.relative_probabilities.argmax()]
        return bool(belief.probabilities @ is_top_group >= SETTLED_PROBABILITY)

    @cached_property
    def first_page_probability(self) -> float:
        return float(self.belief.probabilities[self.belief.get_top_indices(PAGE_SIZE)].sum())
