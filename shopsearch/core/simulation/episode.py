"""One simulated search, as immutable states computed by the production ranking code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from shopsearch.core.dialogue import (
    DEFAULT_PROFILE,
    PROMPT_KINDS,
    ActionCandidates,
    HistoryEntry,
    Prompt,
    UserProfile,
)
from shopsearch.core.dialogue.action_mask import get_allowed_actions
from shopsearch.core.dialogue.policy import Policy, select_prompt
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import SeenEvidence
from shopsearch.core.ranking.results import PAGE_SIZE, get_ranked_rows, get_row_rank
from shopsearch.core.simulation.user import SimulatedResponse, SimulatedUser


@dataclass(frozen=True)
class Episode:
    user: SimulatedUser
    belief: Belief
    history: tuple[HistoryEntry, ...] = ()
    elapsed_seconds: float = 0.0
    profile: UserProfile = DEFAULT_PROFILE

    @classmethod
    def start(
        cls, filtered_set: FilteredSet, user: SimulatedUser, profile: UserProfile = DEFAULT_PROFILE
    ) -> "Episode":
        """Return the state before the first prompt, which includes `user.first_turn`."""
        prior = filtered_set.cache.get_or_compute("prior", lambda: Belief(filtered_set))
        episode = cls(user, prior, profile=profile)
        if turn := user.first_turn:
            return episode._add_turn(turn, HistoryEntry(turn.turn_kind))
        return episode

    @cached_property
    def candidates(self) -> ActionCandidates:
        if self.history:
            return ActionCandidates(self.belief, self.history, self.profile)
        return self.belief.filtered_set.cache.get_or_compute_versioned(
            "first prompts",
            repr(self.profile),
            lambda: ActionCandidates(self.belief, (), self.profile),
        )

    @cached_property
    def target_rank(self) -> int:
        """The zero-based rank of the target's group."""
        return get_row_rank(self.belief, self.user.target)

    @property
    def is_target_displayed(self) -> bool:
        """Whether the target is on a first page that the user examines. Picks do not count."""
        return self._is_page_examined and self.target_rank < PAGE_SIZE

    @property
    def is_found(self) -> bool:
        return self.is_target_displayed and self.user.notices_target(len(self.history))

    @property
    def _is_page_examined(self) -> bool:
        return bool(self.history) and not self.history[-1].is_skip

    @cached_property
    def _seen_evidence(self) -> list[SeenEvidence]:
        if not (self._is_page_examined and self.user.reports_seen):
            return []
        page = self.belief.catalog.get_candidates(get_ranked_rows(self.belief, PAGE_SIZE))
        return [SeenEvidence(frozenset(page.primary_image_rows.tolist()))]

    def get_allowed_actions(self, kinds: Sequence[str] = PROMPT_KINDS) -> list[str]:
        return get_allowed_actions(self.history, self.candidates.get_available_kinds(kinds))

    def step(self, prompt: Prompt) -> "Episode":
        response = self.user.respond(prompt, self.candidates)
        question = (prompt.rows[0], prompt.attribute) if prompt.attribute else None
        entry = HistoryEntry(
            response.turn_kind, prompt.kind, prompt.summary, question, facet=prompt.facet
        )
        return self._add_turn(response, entry)

    def _add_turn(self, response: SimulatedResponse, entry: HistoryEntry) -> "Episode":
        belief = self.belief
        if evidence := [*self._seen_evidence, *filter(None, [response.evidence])]:
            belief = Belief(belief.filtered_set, [*belief.evidence, *evidence])
        seconds = self.elapsed_seconds + response.seconds
        return Episode(self.user, belief, (*self.history, entry), seconds, self.profile)


PromptSelector = Callable[[Episode], Prompt | None]


def make_policy_selector(
    policy: Policy | None, kinds: Sequence[str] = PROMPT_KINDS
) -> PromptSelector:
    """As in production, `policy` receives the belief and the history but never the user."""
    return lambda episode: select_prompt(episode.candidates, kinds, policy)


def rollout(episode: Episode, selector: PromptSelector) -> Iterator[Episode]:
    """Yield the state after each turn, until `selector` returns None."""
    while prompt := selector(episode):
        episode = episode.step(prompt)
        yield episode
