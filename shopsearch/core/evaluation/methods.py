"""The methods that can be evaluated, by name, and their comparison on the same users."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from tqdm import tqdm

from shopsearch.core.dialogue import (
    DEFAULT_PROFILE,
    DEFAULT_SECONDS,
    PROMPT_KINDS,
    GreedyPolicy,
    Policy,
    UserProfile,
)
from shopsearch.core.evaluation import baselines
from shopsearch.core.evaluation.baseline_agent import BASELINE_ACTIONS, BaselineAgent
from shopsearch.core.evaluation.metrics import MethodComparison, run_episode
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.rl.trainer import PolicyTrainer, PolicyTrainingConfig
from shopsearch.core.simulation.episode import PromptSelector, make_policy_selector
from shopsearch.core.simulation.population import UserPopulation
from shopsearch.core.simulation.user import SimulatedUser

LEARNED_METHOD = "learned"
METHOD_DESCRIPTIONS = {
    "ws": "WS: comparisons only",
    "prr": "PRR: round-robin questions on binary pivot trees",
    "sk_prr": "SK_PRR: a sketch, then PRR",
    "paper": "the paper's agent, which SEES THE TARGET's neighbors",
    "learned_3": "the learned policy with the paper's three prompt types",
    "rule": "the greedy policy: maximum information gain per second",
    LEARNED_METHOD: "the live learned policy; if there is none, one trained for this run only",
    "learned_turns": "the learned policy, trained with an equal cost for every turn",
    "learned_3_turns": "learned_turns with the paper's three prompt types",
    "questions": "questions only, selected by information gain",
    "picks_first": "fixed schedule: three picks and a question, repeated",
    "sketch_first": "fixed schedule: a sketch, then picks_first",
    "sketch_fourth": "fixed schedule: three picks, a sketch, then picks_first",
    "in_turn": "fixed schedule: alternating picks and questions",
    "facets_first": "fixed schedule: three facet prompts and a pick, repeated",
    "facets_then_picks": "fixed schedule: three facet prompts, then picks",
    "facets_in_turn": "fixed schedule: two facet prompts, then alternating picks and facet prompts",
}
DEFAULT_METHODS = tuple(METHOD_DESCRIPTIONS)[:7]
_PICKS_FIRST = ("pick", "question", "compare")
UNTRAINED_METHODS: dict[str, PromptSelector] = {
    "ws": baselines.select_whittle_search_prompt,
    "prr": baselines.select_round_robin_prompt,
    "sk_prr": baselines.select_sketch_round_robin_prompt,
    "questions": baselines.select_max_gain_question,
    "picks_first": baselines.make_schedule_selector([], _PICKS_FIRST),
    "sketch_first": baselines.make_schedule_selector(["sketch"], _PICKS_FIRST),
    "sketch_fourth": baselines.make_schedule_selector(["pick"] * 3 + ["sketch"], _PICKS_FIRST),
    "in_turn": baselines.make_schedule_selector(["pick", "question"] * 10, _PICKS_FIRST),
    "facets_first": baselines.make_schedule_selector([], ("facet", *_PICKS_FIRST)),
    "facets_then_picks": baselines.make_schedule_selector(
        ["facet"] * 3, ("pick", "facet", "question")
    ),
    "facets_in_turn": baselines.make_schedule_selector(
        ["facet"] + ["facet", "pick"] * 10, _PICKS_FIRST
    ),
}


@dataclass
class MethodFactory:
    get_populations: Callable[[], tuple[UserPopulation, UserPopulation]]  # train, validation
    active_policy: Policy | None = None
    kinds: Sequence[str] = PROMPT_KINDS
    config: PolicyTrainingConfig = field(default_factory=PolicyTrainingConfig)

    def __post_init__(self) -> None:
        self.get_populations = cache(self.get_populations)
        self._get_policy = cache(self._train_policy)

    def create_method(self, name: str) -> PromptSelector:
        kinds = BASELINE_ACTIONS if name.startswith("learned_3") else self.kinds
        match name:
            case "paper":
                agent = BaselineAgent(self.config.seed)
                agent.train(*self.get_populations(), self.config.max_epoch_episodes // 5)
                return agent
            case "rule":
                return make_policy_selector(GreedyPolicy(), kinds)
            case "learned" | "learned_3":
                return make_policy_selector(self.active_policy or self._get_policy(False), kinds)
            case "learned_turns" | "learned_3_turns":
                return make_policy_selector(self._get_policy(True), kinds)
        return UNTRAINED_METHODS[name]

    def _train_policy(self, has_equal_costs: bool) -> Policy:
        train, validation = self.get_populations()
        if has_equal_costs:  # Ten turns of any kind then fill the typical 120-second budget.
            costs = dict.fromkeys(DEFAULT_SECONDS, 12.0)
            train, validation = replace(train, seconds=costs), replace(validation, seconds=costs)
        return PolicyTrainer(train, validation, None, replace(self.config, kinds=self.kinds)).run()


def compare_methods(
    filtered_set: FilteredSet,
    users: Sequence[SimulatedUser],
    methods: Mapping[str, PromptSelector],
    profile: UserProfile = DEFAULT_PROFILE,
) -> MethodComparison:
    results = {}
    for name, selector in methods.items():
        progress_bar = tqdm(users, name, leave=False, disable=None)
        results[name] = [
            run_episode(filtered_set, user, selector, profile) for user in progress_bar
        ]
    return MethodComparison([user.target for user in users], results)
