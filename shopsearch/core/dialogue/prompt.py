"""A prompt, and the history entry of the turn that follows it."""

from collections.abc import Sequence
from dataclasses import dataclass

SKIP_TURN_KIND = "skip"
# Viewing or buying a product gives no feedback and leaves the current prompt unchanged.
OUTCOME_TURN_KINDS = ("view", "found")


@dataclass(frozen=True)
class Prompt:
    kind: str
    rows: tuple[int, ...] = ()
    attribute: str | None = None
    gain: float = 0.0  # expected information gain, in nats
    summary: tuple[float, ...] = ()  # the flattened PosteriorSummary when the prompt was built
    facet: str | None = None
    options: tuple[str, ...] = ()  # values of `facet`; `rows` has an example of each


@dataclass(frozen=True)
class HistoryEntry:
    turn_kind: str
    prompt_kind: str | None = None  # of the prompt that was displayed
    summary: Sequence[float] = ()  # that prompt's `summary`
    question: tuple[int, str] | None = None  # (pivot row, attribute key)
    replaced_prompt_kind: str | None = None  # displayed until the user requested `prompt_kind`
    facet: str | None = None  # that the prompt asked about

    @property
    def is_skip(self) -> bool:
        return self.turn_kind == SKIP_TURN_KIND
