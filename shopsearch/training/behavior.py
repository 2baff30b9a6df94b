"""The `BEHAVIOR` job: fit the pick model, prompt costs and facet answer rates to real searches."""

from typing import Any

from shopsearch.analytics.behavior import (
    BEHAVIOR_FIELDS,
    count_facet_outcomes,
    extract_finished_searches,
)
from shopsearch.analytics.date_range import get_original_turns
from shopsearch.analytics.prompt_stats import get_prompt_stats
from shopsearch.core.dialogue import DEFAULT_SECONDS
from shopsearch.core.dialogue.calibration import fit_pick_model
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL
from shopsearch.index import ProductIndex
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.serving.behavior import BEHAVIOR_ARTIFACT, BEHAVIOR_FORMAT, load_shop_profile
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage.artifacts import save_artifact

MAX_SEARCH_COUNT, MAX_FACET_TURN_COUNT = 5000, 20_000  # The most recent are used.
PRIOR_ANSWER_COUNT = 30  # The weight of a prompt's default seconds against its measured ones.
MAX_STORED_FACETS = 32


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    catalog = get_catalog(index)
    turns = get_original_turns().filter(session__index=index.name).only(*BEHAVIOR_FIELDS)
    finds = turns.filter(kind="found").order_by("-id").values("session")[:MAX_SEARCH_COUNT]
    finished_turns = turns.filter(session__in=finds, kind__in=("pick", "found"))
    searches = extract_finished_searches(catalog, finished_turns.order_by("session", "number"))
    pick_model = load_shop_profile(index, catalog).pick_model
    if (fit := fit_pick_model(catalog, searches, pick_model)) and fit.is_improvement:
        pick_model = fit.model
    facet_turns = turns.filter(prompt_kind="facet").order_by("-id")[:MAX_FACET_TURN_COUNT]
    outcomes = sorted(count_facet_outcomes(facet_turns).items(), key=lambda pair: -sum(pair[1]))
    meta: dict[str, Any] = {
        "pick_model": None if pick_model == DEFAULT_PICK_MODEL else pick_model.to_json(),
        "seconds": _estimate_prompt_seconds(index),
        "facet_outcomes": dict(outcomes[:MAX_STORED_FACETS]),
        "search_count": len(searches),
        "accepted": bool(fit and fit.is_improvement),
        "held_out": fit and [fit.baseline_probability, fit.fitted_probability],
    }
    key = index, BEHAVIOR_ARTIFACT, catalog.encoder_id, BEHAVIOR_FORMAT
    save_artifact(*key, {}, meta, bump_revision=False)
    return JobOutcome.FINISHED


def _estimate_prompt_seconds(index: ProductIndex) -> dict[str, float]:
    """Return each answered prompt kind's median seconds, shrunk toward its default."""
    seconds = {}
    for kind, stats in get_prompt_stats(index).items():
        if (median := stats.median_answer_seconds) is not None:
            weight = stats.answer_count / (stats.answer_count + PRIOR_ANSWER_COUNT)
            seconds[kind] = round(weight * max(median, 1) + (1 - weight) * DEFAULT_SECONDS[kind], 1)
    return seconds
