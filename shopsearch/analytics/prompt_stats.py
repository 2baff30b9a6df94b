"""Response rates and times for each prompt type, for the admin and for policy training."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Avg, Count, QuerySet
from django.db.models.functions import Round

from shopsearch.analytics.date_range import get_original_turns
from shopsearch.core.dialogue import OUTCOME_TURN_KINDS, PROMPT_KINDS, PROMPT_TYPES, SKIP_TURN_KIND
from shopsearch.index import ProductIndex
from shopsearch.models import Turn


@dataclass
class PromptStats:
    answer_count: int = 0
    skip_count: int = 0
    bypass_count: int = 0  # The shopper gave another type of feedback.
    answer_times: Counter[float] = field(default_factory=Counter)  # Counts by elapsed seconds.
    skip_times: Counter[float] = field(default_factory=Counter)

    @property
    def shown_count(self) -> int:
        return self.answer_count + self.skip_count + self.bypass_count

    @property
    def skip_rate(self) -> float | None:
        return self.skip_count / self.shown_count if self.shown_count else None

    @property
    def median_answer_seconds(self) -> float | None:
        """The median, because idle sessions would dominate a mean."""
        return compute_weighted_median(self.answer_times)

    @property
    def median_skip_seconds(self) -> float | None:
        return compute_weighted_median(self.skip_times)


@dataclass(frozen=True)
class TurnStats:
    prompt_stats: dict[str, PromptStats]
    turn_counts: Counter[str]  # By turn kind, whether prompted or not.


def get_prompt_stats(index: ProductIndex) -> dict[str, PromptStats]:
    """Return the statistics by prompt kind, over all stored sessions of `index`."""
    turns = get_original_turns().filter(session__index=index.name)
    return summarize_turns(group_turns(turns)).prompt_stats


def group_turns(turns: QuerySet[Turn]) -> list[Any]:
    """Return (prompt kind, turn kind, count, mean seconds) rows, in one-second buckets."""
    return list(
        turns.values("prompt_kind", "kind", bucket=Round("elapsed_seconds"))
        .annotate(turn_count=Count("*"), mean_seconds=Avg("elapsed_seconds"))
        .values_list("prompt_kind", "kind", "turn_count", "mean_seconds")
        .order_by()
    )


def summarize_turns(groups: Iterable[Any]) -> TurnStats:
    summary = TurnStats({kind: PromptStats() for kind in reversed(PROMPT_KINDS)}, Counter())
    for prompt_kind, turn_kind, turn_count, mean_seconds in groups:
        summary.turn_counts[turn_kind] += turn_count
        stats = summary.prompt_stats.get(prompt_kind)
        # A turn with no elapsed time was sent with the session, before any prompt was shown.
        if stats is None or turn_kind in OUTCOME_TURN_KINDS or mean_seconds is None:
            continue
        if turn_kind == PROMPT_TYPES[prompt_kind].answer_turn_kind:
            stats.answer_count += turn_count
            stats.answer_times[mean_seconds] += turn_count
        elif turn_kind == SKIP_TURN_KIND:
            stats.skip_count += turn_count
            stats.skip_times[mean_seconds] += turn_count
        else:
            stats.bypass_count += turn_count
    return summary


def compute_weighted_median(counts: Mapping[float, int]) -> float | None:
    """Return the median of the keys of `counts`, each repeated by its count."""
    total, cumulative_count, lower_median = sum(counts.values()), 0, None
    for value in sorted(counts):
        cumulative_count += counts[value]
        if lower_median is None and 2 * cumulative_count >= total:
            lower_median = value
        if lower_median is not None and 2 * cumulative_count > total:
            return (lower_median + value) / 2
    return None
