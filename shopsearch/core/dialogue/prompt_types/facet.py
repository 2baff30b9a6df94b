"""Ask which of a facet's values the target has, such as its color or its category."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shopsearch.core.arrays import compute_entropy, top_k_indices
from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.prompt import Prompt
from shopsearch.core.dialogue.prompt_type import PromptType
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.index.facet_table import PATH_SEPARATOR
from shopsearch.core.ranking.likelihoods.facet import FacetEvidence, compute_answer_probabilities
from shopsearch.core.ranking.likelihoods.text import TextEvidence
from shopsearch.core.tokenizer import tokenize

MAX_OPTION_COUNT = 12
MIN_OPTION_PROBABILITY, MIN_GAIN = 0.004, 0.03
MAX_FACET_COUNT = 16  # Only the facets that the most products have are considered.
_REPEAT_PENALTY = 100  # Larger than any squared distance, so an example repeats only if it must.


def build_facet_prompt(context: PromptContext) -> Prompt | None:
    """Select the facet and options with the highest information gain times answer rate."""
    belief, (sample, weights) = context.belief, context.sample
    catalog, best = belief.catalog, None
    for name, values in _iter_option_sets(context):
        memberships, has_value = catalog.facet_table.get_memberships(sample, name, values)
        masses = weights @ memberships
        columns = top_k_indices(masses, MAX_OPTION_COUNT)
        columns = columns[masses[columns] >= MIN_OPTION_PROBABILITY]
        if len(columns) < 2:
            continue
        # A user whose target has no value for the facet is expected to skip the prompt.
        coverage = float(weights @ has_value)
        probabilities = compute_answer_probabilities(memberships[:, columns], has_value)
        known_weights = weights * has_value / coverage
        gain = compute_entropy(known_weights @ probabilities)
        gain -= known_weights @ compute_entropy(probabilities)
        gain *= coverage * context.profile.estimate_answer_rate(catalog, name)
        if gain > (best[0].gain if best else MIN_GAIN):
            options = tuple(values[column] for column in columns)
            prompt = Prompt(PROMPT_TYPE.name, gain=float(gain), facet=name, options=options)
            best = prompt, memberships[:, columns]
    if best is None:
        return None
    # An option's example is the row nearest the mean features of the rows that have its value.
    prompt, memberships = best
    features, member_weights = sample.similarity_features, memberships.T * weights
    means = member_weights @ features / member_weights.sum(axis=1, keepdims=True)
    distances = np.square(features).sum(axis=1) - 2 * means @ features.T
    distances[0.8 * memberships.max(axis=0)[:, None] > memberships.T] = np.inf
    rows = []
    for option_distances in distances:
        rows.append(int(sample.rows[index := option_distances.argmin()]))
        distances[:, index] += _REPEAT_PENALTY
    return replace(prompt, rows=tuple(rows))


def _iter_option_sets(context: PromptContext) -> Iterator[tuple[str, list[str]]]:
    """Yield each facet that may be asked with its visible values, once per hierarchy level."""
    belief, table = context.belief, context.belief.catalog.facet_table
    skipped = {entry.facet for entry in context.history if entry.is_skip}
    answers = [item for item in belief.evidence if isinstance(item, FacetEvidence)]
    texts = [e.text for e in belief.evidence if isinstance(e, TextEvidence) and not e.negated]
    typed_terms = set(tokenize(" ".join(texts)))
    for name, visible_values in belief.filtered_set.get_common_facets(MAX_FACET_COUNT).items():
        if name in skipped:
            continue
        values = table.get_present_values(context.sample.candidates, name)
        values = [value for value in values if value in visible_values]
        if typed_values := [value for value in values if _is_named_in(value, typed_terms)]:
            prefixes = tuple(value + PATH_SEPARATOR for value in typed_values)
            values = [value for value in values if value.startswith(prefixes)]
        for answer in (answer for answer in answers if answer.facet == name):
            values = [value for value in values if _is_follow_up(value, answer)]
        parents = {value.rpartition(PATH_SEPARATOR)[0] for value in values}
        depths = {value: value.count(PATH_SEPARATOR) for value in values}
        for level in sorted(set(depths.values())):
            yield (
                name,
                [v for v, d in depths.items() if d == level or (d < level and v not in parents)],
            )


def _is_named_in(value: str, terms: set[str]) -> bool:
    """Return whether the user typed `value`, so that only its subcategories remain to be asked."""
    value_terms = tokenize(value.rpartition(PATH_SEPARATOR)[2]) if terms else ()
    return bool(value_terms) and terms.issuperset(value_terms)


def _is_follow_up(value: str, answer: FacetEvidence) -> bool:
    """Return whether `value` refines the value answered or, after "none", was not offered."""
    if answer.value is not None:
        return value.startswith(answer.value + PATH_SEPARATOR)
    path = value + PATH_SEPARATOR
    return not any(path.startswith(option + PATH_SEPARATOR) for option in answer.options)


def simulate_facet_answer(user: UserModel, turn: SimulatedTurn) -> FacetEvidence | None:
    """Answer with the most specific true option, or skip a facet that the user does not know."""
    name, options = turn.prompt.facet or "", turn.prompt.options
    if not (true_values := user.facet_values.get(name)):
        return None
    if turn.is_lapse or turn.rng.random() < user.facet_lapse_rate:
        return FacetEvidence(name, options[turn.rng.integers(len(options))], options)
    matches = [option for option in turn.rng.permutation(options).tolist() if option in true_values]
    value = max(matches, key=lambda option: option.count(PATH_SEPARATOR), default=None)
    return FacetEvidence(name, value, options)


PROMPT_TYPE = PromptType(
    name="facet",
    action_index=4,
    build=build_facet_prompt,
    simulate_response=simulate_facet_answer,
    answer_turn_kind=FacetEvidence.name,
    default_seconds=9.0,  # assumed
    default_skip_rate=0.0,  # Skips are modeled per facet, by `UserProfile`.
)
