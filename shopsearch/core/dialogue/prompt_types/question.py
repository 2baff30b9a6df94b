"""Ask whether the target has more or less of an attribute than a pivot product."""

from functools import lru_cache

import numpy as np

from shopsearch.core.arrays import Array, compute_entropy
from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.prompt import Prompt
from shopsearch.core.dialogue.prompt_type import PromptType
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.ranking.likelihoods import ComparisonEvidence, comparison

MIN_COVERAGE = 0.8  # of the probability mass, to which an attribute must apply
_PIVOT_SCORES = np.linspace(-2.4, 2.4, 13, dtype=np.float32)


def build_question(context: PromptContext) -> Prompt | None:
    """Select the attribute and pivot that maximize the mutual information of answer and target."""
    belief, (sample, sample_weights) = context.belief, context.sample
    answers = [item for item in belief.evidence if isinstance(item, ComparisonEvidence)]
    joint_likelihoods = comparison.compute_joint_likelihoods(answers, belief.catalog)
    # A user who skipped a question may not know its adjective.
    skipped = {entry.question[1] for entry in context.history if entry.is_skip and entry.question}
    best = None
    for index, attribute in enumerate(belief.catalog.attributes.values()):
        scores = sample.attribute_scores[index]
        is_applicable = ~np.isnan(scores)
        coverage = sample_weights @ is_applicable
        if coverage < MIN_COVERAGE or not belief.catalog.normalizers[index].has_variance:
            continue
        prior = comparison.compute_perception_probabilities(attribute.reliability)
        joint = joint_likelihoods.get(index, prior)[
            comparison.get_grid_indices(scores[is_applicable])
        ]
        answer_table = _compute_answer_table(attribute.reliability)
        probabilities = (joint / joint.sum(axis=1, keepdims=True)) @ answer_table
        weights, shape = sample_weights[is_applicable] / coverage, (-1, len(_PIVOT_SCORES), 3)
        marginal_entropy = compute_entropy((weights @ probabilities).reshape(shape))[0]
        gains = marginal_entropy - weights @ compute_entropy(probabilities.reshape(shape))
        # Prefer a probable pivot: the ranker's errors are correlated among similar products.
        utilities = np.interp(scores, _PIVOT_SCORES, gains) * np.linspace(1, 0.85, len(scores))
        used_rows = [answer.row for answer in answers if answer.attribute == attribute.key]
        utilities[~is_applicable | np.isin(sample.rows, used_rows)] = -1
        pivot = int(utilities.argmax())
        gain = float(utilities[pivot] * coverage) * (0.05 if attribute.key in skipped else 1)
        if utilities[pivot] > -1 and (best is None or gain > best.gain):
            best = Prompt(PROMPT_TYPE.name, (int(sample.rows[pivot]),), attribute.key, gain)
    return best


@lru_cache(maxsize=256)
def _compute_answer_table(reliability: float) -> Array:
    """Return p(answer | perceived value, pivot score) as (perceived values, pivots * answers)."""
    probabilities = comparison.compute_answer_probabilities(_PIVOT_SCORES, reliability)
    return probabilities.reshape(len(probabilities), -1)


def simulate_answer(user: UserModel, turn: SimulatedTurn) -> ComparisonEvidence | None:
    key, keys = turn.prompt.attribute, user.perception.attribute_keys
    if not key or key not in keys:
        return None
    values = user.perception.get_attribute_values(np.array([user.target, *turn.prompt.rows]))
    target_value, pivot_value = values[keys.index(key)]
    margin = target_value - pivot_value + turn.rng.normal(0, user.answer_noise)
    if np.isnan(margin):
        return None
    index = 1 if abs(margin) < user.tie_threshold else 2 * (margin > 0)
    answer = comparison.ANSWERS[turn.rng.integers(3) if turn.is_lapse else index]
    return ComparisonEvidence(turn.prompt.rows[0], key, answer)


PROMPT_TYPE = PromptType(
    name="question",
    action_index=2,
    build=build_question,
    simulate_response=simulate_answer,
    answer_turn_kind=ComparisonEvidence.name,
    default_seconds=9.0,  # from the user study of Murrugarra-Llerena and Kovashka
    default_skip_rate=0.05,
)
