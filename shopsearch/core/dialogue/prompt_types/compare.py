"""Ask the user to compare the target with a result and on an attribute of their own choice."""

from dataclasses import replace

import numpy as np

from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.prompt import Prompt
from shopsearch.core.dialogue.prompt_type import PromptType
from shopsearch.core.dialogue.prompt_types.question import build_question
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.ranking.likelihoods.comparison import ANSWERS, ComparisonEvidence
from shopsearch.core.ranking.results import get_ranked_rows

# Gain relative to the best question's: users choose their most informative comparison.
GAIN_RATIO = 1.8
COMPARED_RESULT_COUNT = 8


def build_compare_prompt(context: PromptContext) -> Prompt | None:
    question = context.get_or_build(build_question)
    return question and Prompt(PROMPT_TYPE.name, gain=GAIN_RATIO * question.gain)


def simulate_comparison(user: UserModel, turn: SimulatedTurn) -> ComparisonEvidence | None:
    """Return the new comparison of `user.target` with a top result that the fewest rows match."""
    catalog, keys = turn.belief.catalog, user.perception.attribute_keys
    top_rows = get_ranked_rows(turn.belief, COMPARED_RESULT_COUNT)
    rows = catalog.get_candidates(top_rows).primary_image_rows
    values = user.perception.get_attribute_values(np.array([user.target, *rows]))
    reference_values = user.perception.get_attribute_values(catalog.reference_sample.rows)
    vocabulary = np.random.default_rng([user.seed, 0]).permutation(len(keys))
    match_counts: dict[ComparisonEvidence, int] = {}
    for index in vocabulary[: round(user.vocabulary_fraction * len(keys))]:
        for row, pivot in zip(rows.tolist(), values[index, 1:], strict=True):
            margin = values[index, 0] - pivot
            comparison = ComparisonEvidence(row, keys[index], "more" if margin > 0 else "less")
            is_valid = keys[index] in catalog.attributes and abs(margin) > 0
            if is_valid and comparison not in turn.belief.evidence:
                matches = (reference_values[index] - pivot) * margin > 0
                match_counts[comparison] = int(matches.sum())
    best = min(match_counts, key=match_counts.__getitem__, default=None)
    return replace(best, answer=ANSWERS[turn.rng.integers(3)]) if best and turn.is_lapse else best


PROMPT_TYPE = PromptType(
    name="compare",
    action_index=1,
    build=build_compare_prompt,
    simulate_response=simulate_comparison,
    answer_turn_kind=ComparisonEvidence.name,
    default_seconds=31.0,  # from the user study of Murrugarra-Llerena and Kovashka
    default_skip_rate=0.05,
)
