"""Carry what a user attends to, skips and is slow at from their earlier searches to a new one."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import geometric_mean

from shopsearch.analytics.behavior import (
    BEHAVIOR_FIELDS,
    count_facet_outcomes,
    extract_finished_searches,
)
from shopsearch.conf import settings
from shopsearch.core.dialogue import DEFAULT_SECONDS, PROMPT_TYPES, SKIP_TURN_KIND, UserProfile
from shopsearch.core.dialogue.calibration import adapt_attention_prior
from shopsearch.core.index.catalog import Catalog
from shopsearch.index import ProductIndex
from shopsearch.models import Session, Turn
from shopsearch.serving.behavior import load_shop_profile
from shopsearch.sessions.types import Json

MAX_TURN_COUNT = 200  # of all earlier searches together
MAX_TIME_RATIO = 4.0  # A longer pause is an interruption, not a slow answer.
PRIOR_ANSWER_COUNT = 2
OWN_SKIP_WEIGHT = 3  # A user's own skip of a facet outweighs the shop's answer rate.


def infer_preferences(
    index: ProductIndex, catalog: Catalog, scope: str, session_ids: Collection[str]
) -> Json:
    """Return `Session.preferences` for a new search by the owner of `session_ids`."""
    if not (settings.PERSONALIZE and session_ids):
        return {}
    sessions = Session.objects.active().filter(
        pk__in=session_ids, index=index.name, scope=scope, preferences__isnull=False
    )
    recent_turns = Turn.objects.filter(session__in=sessions, copied=False).order_by("-id")
    turns = list(recent_turns.only("number", *BEHAVIOR_FIELDS)[:MAX_TURN_COUNT])
    turns.sort(key=lambda turn: (turn.session_id, turn.number))
    profile, searches = load_shop_profile(index, catalog), extract_finished_searches(catalog, turns)
    pick_model = adapt_attention_prior(catalog, searches, profile.pick_model)
    preferences = {
        "attention_prior": list(pick_model.attention_prior) if searches else None,
        "cost_factors": _estimate_cost_factors(turns, profile),
        "facet_outcomes": count_facet_outcomes(turns),
    }
    return {key: value for key, value in preferences.items() if value}


def _estimate_cost_factors(turns: Sequence[Turn], profile: UserProfile) -> dict[str, float]:
    """Return each prompt kind's cost to this user, relative to its cost to all users."""
    factors = {}
    for kind in {turn.prompt_kind for turn in turns} & PROMPT_TYPES.keys():
        responses = [turn for turn in turns if turn.prompt_kind == kind]
        seconds = profile.seconds.get(kind, DEFAULT_SECONDS[kind])
        time_ratios = [
            min(max(turn.elapsed_seconds / seconds, 1 / MAX_TIME_RATIO), MAX_TIME_RATIO)
            for turn in responses
            if turn.kind == PROMPT_TYPES[kind].answer_turn_kind and turn.elapsed_seconds
        ]
        if (skip_count := sum(turn.kind == SKIP_TURN_KIND for turn in responses)) or time_ratios:
            time_ratios += [1.0] * PRIOR_ANSWER_COUNT
            skip_factor = 1 + 2 * skip_count / len(time_ratios)
            factors[kind] = round(geometric_mean(time_ratios) * skip_factor, 2)
    return factors


def apply_preferences(
    profile: UserProfile, catalog: Catalog, preferences: Json | None
) -> UserProfile:
    if not (settings.PERSONALIZE and preferences):
        return profile
    prior = tuple(preferences.get("attention_prior", profile.pick_model.attention_prior))
    seconds = {
        kind: factor * profile.seconds.get(kind, DEFAULT_SECONDS[kind])
        for kind, factor in preferences.get("cost_factors", {}).items()
    }
    # The shop's counts are reduced to a rate, so that they do not swamp the user's few outcomes.
    facet_outcomes = dict(profile.facet_outcomes)
    for name, (answer_count, skip_count) in preferences.get("facet_outcomes", {}).items():
        if name in catalog.facet_table.value_counts:
            rate = profile.estimate_answer_rate(catalog, name)
            own_skips = OWN_SKIP_WEIGHT * skip_count
            facet_outcomes[name] = (answer_count + 3 * rate, own_skips + 3 * (1 - rate))
    pick_model = replace(profile.pick_model, attention_prior=prior)
    return UserProfile(pick_model, {**profile.seconds, **seconds}, facet_outcomes)


def clear_preferences(session_ids: Collection[str]) -> None:
    """Remove the sessions' preferences, and exclude their turns from later inferences."""
    Session.objects.filter(pk__in=session_ids).update(preferences=None)
