"""Baseline prompt selectors that need no training."""

from collections.abc import Sequence

import numpy as np

from shopsearch.core.dialogue import Prompt
from shopsearch.core.ranking.likelihoods import ComparisonEvidence
from shopsearch.core.simulation.episode import Episode, PromptSelector


def select_whittle_search_prompt(episode: Episode) -> Prompt:
    """WS (Kovashka, Parikh and Grauman): request a comparison on every turn."""
    return Prompt("compare")


def select_round_robin_prompt(episode: Episode) -> Prompt | None:
    """PRR (Kovashka and Grauman): cycle through the attributes, with a binary search on each."""
    catalog = episode.belief.catalog
    if not catalog.attributes:
        return None
    index = sum(e.prompt_kind == "question" for e in episode.history) % len(catalog.attributes)
    key, sample = list(catalog.attributes)[index], catalog.reference_sample

    def sort_rows() -> np.ndarray:
        scores = sample.attribute_scores[index]
        return sample.rows[np.argsort(scores)[: np.count_nonzero(~np.isnan(scores))]]

    if not len(rows := catalog.cache.get_or_compute(("pivots", key), sort_rows)):
        return None
    comparisons = [item for item in episode.belief.evidence if isinstance(item, ComparisonEvidence)]
    answers = {item.row: item.answer for item in comparisons if item.attribute == key}
    while len(rows) > 2 and (answer := answers.get(rows[middle := len(rows) // 2])):
        # After "same", the next pivot is the nearest unused one.
        halves = {"less": rows[:middle], "more": rows[middle + 1 :]}
        rows = halves.get(answer, np.delete(rows, middle))
    return Prompt("question", (int(rows[len(rows) // 2]),), key)


def select_sketch_round_robin_prompt(episode: Episode) -> Prompt | None:
    """SK_PRR: request a sketch, then continue with PRR."""
    return select_round_robin_prompt(episode) if episode.history else Prompt("sketch")


def select_max_gain_question(episode: Episode) -> Prompt | None:
    return episode.candidates.get_prompt("question")


def make_schedule_selector(
    initial_kinds: Sequence[str], preferred_kinds: Sequence[str]
) -> PromptSelector:
    """Select `initial_kinds` in order, then the first allowed kind of `preferred_kinds`."""

    def select_prompt(episode: Episode) -> Prompt | None:
        allowed = episode.get_allowed_actions()
        kinds = [*initial_kinds[len(episode.history) :][:1], *preferred_kinds, *allowed]
        return episode.candidates.get_prompt(min(allowed, key=kinds.index)) if allowed else None

    return select_prompt
