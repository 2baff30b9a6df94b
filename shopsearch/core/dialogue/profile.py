"""The parameters of user behavior that prompts and likelihoods assume."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL, PickModel

# Assumed: users can answer most facets, but rarely one with very many values, such as the brand.
_MAX_ANSWER_RATE, _FAMILIAR_VALUE_COUNT = 0.9, 25
_PRIOR_PROMPT_COUNT = 5


@dataclass(frozen=True)
class UserProfile:
    pick_model: PickModel = DEFAULT_PICK_MODEL
    # By prompt kind, the expected seconds per answer. A missing kind takes the policy's value.
    seconds: Mapping[str, float] = field(default_factory=dict)
    # By facet name: (prompts answered, prompts skipped).
    facet_outcomes: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def estimate_answer_rate(self, catalog: Catalog, facet: str) -> float:
        """Return the posterior mean probability that a prompt for `facet` is not skipped."""
        prior = min(
            _MAX_ANSWER_RATE, _FAMILIAR_VALUE_COUNT / catalog.facet_table.value_counts[facet]
        )
        answer_count, skip_count = self.facet_outcomes.get(facet, (0, 0))
        total = _PRIOR_PROMPT_COUNT + answer_count + skip_count
        return (prior * _PRIOR_PROMPT_COUNT + answer_count) / total


DEFAULT_PROFILE = UserProfile()
