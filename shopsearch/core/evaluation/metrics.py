"""Per-episode metrics, with paired bootstrap confidence intervals clustered by target."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.dialogue import DEFAULT_PROFILE, UserProfile
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.simulation.episode import Episode, PromptSelector, rollout
from shopsearch.core.simulation.user import SimulatedUser

TURN_HORIZON, TIME_HORIZON_SECONDS, MAX_TURNS = 10, 180, 40
BOOTSTRAP_COUNT = 2000


class EpisodeResult(NamedTuple):
    found_seconds: float  # infinite if the target is not found, as is `found_turn`
    found_turn: float
    percentiles: Sequence[float]  # the target's percentile rank after 0 to TURN_HORIZON turns
    prompt_kinds: Sequence[str]  # of the first 120 seconds, until the target is found


def run_episode(
    filtered_set: FilteredSet,
    user: SimulatedUser,
    selector: PromptSelector,
    profile: UserProfile = DEFAULT_PROFILE,
    min_turn_count: int = TURN_HORIZON,
) -> EpisodeResult:
    """Run `min_turn_count` turns for the rank curve, then continue until found or timed out."""
    start = Episode.start(filtered_set, user, profile)
    ranks, prompt_kinds, found_at = [start.target_rank], [], (np.inf, np.inf)
    if start.is_found:
        found_at = (start.elapsed_seconds, 0)
    for turn, episode in enumerate(rollout(start, selector), 1):
        ranks.append(episode.target_rank)
        if found_at[0] == np.inf and episode.elapsed_seconds <= 120:
            prompt_kinds.append(str(episode.history[-1].prompt_kind))
        if episode.is_found:
            found_at = min(found_at, (episode.elapsed_seconds, turn))
        is_done = found_at[0] < np.inf or episode.elapsed_seconds >= TIME_HORIZON_SECONDS
        if turn >= MAX_TURNS or (turn >= min_turn_count and is_done):
            break
    ranks = (ranks + ranks[-1:] * TURN_HORIZON)[: TURN_HORIZON + 1]
    percentiles = [1 - rank / max(filtered_set.group_count - 1, 1) for rank in ranks]
    percentiles = percentiles if min_turn_count >= TURN_HORIZON else [np.nan] * len(ranks)
    return EpisodeResult(*found_at, percentiles, prompt_kinds)


METRICS: dict[str, Callable[[EpisodeResult], float]] = {
    "found_60s": lambda result: result.found_seconds <= 60,
    "found_120s": lambda result: result.found_seconds <= 120,
    "found_180s": lambda result: result.found_seconds <= 180,
    "found_10_turns": lambda result: result.found_turn <= TURN_HORIZON,
    "area": lambda result: float(np.trapezoid(result.percentiles)) / TURN_HORIZON,
}


@dataclass
class MethodComparison:
    targets: Sequence[int]
    results: Mapping[str, Sequence[EpisodeResult]]  # by method, in the order of `targets`

    def __post_init__(self) -> None:
        targets, inverse = np.unique(self.targets, return_inverse=True)
        uniform = np.full(len(targets), 1 / len(targets))
        draws = np.random.default_rng(0).multinomial(len(targets), uniform, BOOTSTRAP_COUNT)[
            :, inverse
        ]
        self._bootstrap_weights = draws / draws.sum(axis=1, keepdims=True)

    def summarize(self, reference_method: str | None = None) -> dict[str, Any]:
        """Return each method's 95% intervals, curves and differences from `reference_method`."""
        return {name: self._summarize_method(name, reference_method) for name in self.results}

    def _summarize_method(self, name: str, reference_method: str | None) -> dict[str, Any]:
        results, values = self.results[name], self._compute_metrics(name)
        summary = self._compute_intervals(values)
        if reference_method and reference_method in self.results and reference_method != name:
            differences = self._compute_metrics(reference_method) - values
            summary["behind"] = self._compute_intervals(differences)
        counts = Counter(kind for result in results for kind in result.prompt_kinds)
        return summary | {
            "searches": len(results),
            "prompts": {kind: count / counts.total() for kind, count in counts.most_common()},
            "found_by_second": _compute_cdf(
                [r.found_seconds for r in results], TIME_HORIZON_SECONDS
            ),
            "found_by_turn": _compute_cdf([r.found_turn for r in results], TURN_HORIZON),
            "percentile_by_turn": np.mean([r.percentiles for r in results], axis=0).tolist(),
        }

    def _compute_metrics(self, name: str) -> Array:
        """Return (metrics, episodes)."""
        return np.array(
            [list(map(metric, self.results[name])) for metric in METRICS.values()], float
        )

    def _compute_intervals(self, values: Array) -> dict[str, Any]:
        lows, highs = np.percentile(
            self._bootstrap_weights @ values.T, [2.5, 97.5], axis=0
        ).tolist()
        rows = zip(METRICS, values.mean(axis=1).tolist(), lows, highs, strict=True)
        return {name: {"mean": mean, "low": low, "high": high} for name, mean, low, high in rows}


def _compute_cdf(values: Sequence[float], max_value: int) -> list[float]:
    return (np.array(values) <= np.arange(max_value + 1)[:, None]).mean(axis=1).tolist()
