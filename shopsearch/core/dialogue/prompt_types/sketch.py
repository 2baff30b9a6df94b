"""Ask the user to draw the target product."""

from shopsearch.core.dialogue.context import PromptContext
from shopsearch.core.dialogue.prompt import Prompt
from shopsearch.core.dialogue.prompt_type import PromptType
from shopsearch.core.dialogue.user_model import SimulatedTurn, UserModel
from shopsearch.core.ranking.likelihoods import Evidence, SketchEvidence

PRIOR_GAIN = 3.0  # nats from a sketch when there is no other feedback


def build_sketch_prompt(context: PromptContext) -> Prompt:
    gain = min(PRIOR_GAIN * context.summary.std, context.belief.entropy)
    return Prompt(PROMPT_TYPE.name, gain=gain)


def simulate_sketch(user: UserModel, turn: SimulatedTurn) -> Evidence | None:
    return None if any(item is user.sketch for item in turn.belief.evidence) else user.sketch


PROMPT_TYPE = PromptType(
    name="sketch",
    action_index=0,
    build=build_sketch_prompt,
    simulate_response=simulate_sketch,
    answer_turn_kind=SketchEvidence.name,
    default_seconds=79.0,  # from the user study of Murrugarra-Llerena and Kovashka
    default_skip_rate=0.1,
    is_repeatable=False,
)
