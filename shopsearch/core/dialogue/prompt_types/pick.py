"""Ask which of several products is the most similar to the target."""

import numpy as np

from shopsearch.core.arrays import Array, softmax
from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.prompt import Prompt
from shopsearch.core.dialogue.prompt_type import PromptType
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.kernels import lazy_jit
from shopsearch.core.ranking.likelihoods.pick import (
    PickEvidence,
    compute_choice_weights,
    compute_log_joint,
)

OPTION_COUNT, POOL_SIZE = 12, 96


def build_pick(context: PromptContext) -> Prompt | None:
    """Greedily maximize the mutual information of choice and target, with one option per group."""
    sample, sample_weights = context.sample
    if len(np.unique(sample.group_ids)) < 2:
        return None
    pool_indices = np.unique(np.linspace(0, len(sample) - 1, POOL_SIZE).astype(int))
    pool = context.belief.catalog.get_candidates(sample.rows[pool_indices])
    picks = [item for item in context.belief.evidence if isinstance(item, PickEvidence)]
    model = context.profile.pick_model
    log_joint = compute_log_joint(model, picks, context.belief.catalog, sample)
    attention_mode = (softmax(log_joint, axis=0) @ sample_weights).argmax()
    weights = compute_choice_weights(pool, sample, [model.block_scales[attention_mode]])[0]
    weights = weights / weights.max(axis=0)
    selected, gain = _select_options(weights, sample_weights, pool.group_ids.astype(int))
    rows = tuple(pool.rows[np.sort(selected)].tolist())
    return Prompt(PROMPT_TYPE.name, rows, gain=max(float(gain), 0.0))


@lazy_jit(fastmath=True, nogil=True, error_model="numpy")  # type: ignore[arg-type]
def _select_options(choice_weights: Array, priors: Array, groups: Array) -> tuple[Array, float]:
    """Return pool indices, starting with 0, and their gain. `choice_weights` is (pool, targets)."""

    def fast_log(x: np.float32) -> np.float32:
        # Accurate to three decimals. Unlike np.log, it can be vectorized.
        bits = np.float32(x).view(np.int32)
        mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
        ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
        series = ratio * (np.float32(2) + np.float32(0.715) * ratio * ratio)
        return series + np.float32((bits >> 23) - 127) * np.float32(0.693147)

    xlogx = choice_weights * np.log(choice_weights)
    weight_sums, xlogx_sums = np.zeros_like(priors), np.zeros_like(priors)
    scaled_priors, is_available = np.zeros_like(priors), np.ones(len(groups), np.bool_)
    selected, gain = np.zeros(OPTION_COUNT, np.int64), 0.0
    for position in range(OPTION_COUNT):
        gain, best = -1e9, -1
        for option in range(len(groups) if position else 1):
            if not is_available[option]:
                continue
            selected[position] = option
            entropy = np.float32(0)  # of the choice, conditional on the target
            option_weights, option_xlogx = choice_weights[option], xlogx[option]
            for i in range(len(priors)):
                total, xlogx_total = (
                    weight_sums[i] + option_weights[i],
                    xlogx_sums[i] + option_xlogx[i],
                )
                scaled_priors[i] = priors[i] / total
                entropy += priors[i] * fast_log(total) - scaled_priors[i] * xlogx_total
            information = -entropy
            for index in selected[: position + 1]:
                probability, weights = np.float32(1e-20), choice_weights[index]
                for i in range(len(priors)):
                    probability += scaled_priors[i] * weights[i]
                information -= probability * fast_log(probability)
            if information > gain:
                gain, best = float(information), option
        selected[position] = best
        weight_sums += choice_weights[best]
        xlogx_sums += xlogx[best]
        is_available &= groups != groups[best]
        if not is_available.any():
            return selected[: position + 1], gain
    return selected, gain


def simulate_pick(user: UserModel, turn: SimulatedTurn) -> PickEvidence:
    rows = turn.prompt.rows
    row = rows[user.choose_nearest(rows, turn.rng, turn.is_lapse)]
    return PickEvidence(row, rows, turn.profile.pick_model)


PROMPT_TYPE = PromptType(
    name="pick",
    action_index=3,
    build=build_pick,
    simulate_response=simulate_pick,
    answer_turn_kind=PickEvidence.name,
    default_seconds=12.0,  # assumed
    default_skip_rate=0.02,
)
