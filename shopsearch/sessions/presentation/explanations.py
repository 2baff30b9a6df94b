"""Explain to the user which feedback raised a product's rank."""

import math

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from shopsearch.core.ranking.likelihoods import BoostEvidence, SeenEvidence, TextEvidence
from shopsearch.core.ranking.results import get_product_rank
from shopsearch.sessions.filters import get_conditions
from shopsearch.sessions.ranking import SearchState
from shopsearch.sessions.turn_types import TURN_TYPES
from shopsearch.sessions.types import Json, UrlBuilder

# Evidence is listed if its log-likelihood ratio to a baseline product is at least this, in nats.
MIN_LOG_RATIO = 0.3

_EXPLANATIONS = {
    BoostEvidence.name: gettext_lazy("Featured by the shop"),
    **{name: text for t in TURN_TYPES.values() for name, text in t.explanations.items()},
}


def serialize_explanation(state: SearchState, product_id: str, build_url: UrlBuilder = str) -> Json:
    context = state.context
    context.validate_product(product_id)
    strengths = {
        name: -math.expm1(-log_ratio / 3)
        for name, log_ratio in state.belief.explain_product(product_id).items()
        if log_ratio >= MIN_LOG_RATIO and name != SeenEvidence.name
    }
    row = context.catalog.get_row(product_id)
    masks = [turn.get_match_mask(context.catalog) for turn in state.evidence]
    if any(mask is not None and (row is None or not mask[row]) for mask in masks):
        strengths.pop(TextEvidence.name, None)
    elif any(mask is not None for mask in masks):
        strengths.setdefault(TextEvidence.name, MIN_LOG_RATIO / 3)
    if product_id in context.rules.pinned_ids:
        strengths[BoostEvidence.name] = 1.0
    reasons = [
        {"kind": name, "text": str(_EXPLANATIONS[name]), "strength": round(strength, 2)}
        for name, strength in sorted(strengths.items(), key=lambda pair: -pair[1])
    ]
    conditions = get_conditions(context.filter, context.products)
    if conditions and state.filtered_set.contains_product(product_id):
        labels = "; ".join(condition.label for condition in conditions)
        text = _("Passes your filters: %(filters)s") % {"filters": labels}
        reasons.append({"kind": "filter", "text": text, "strength": 0.0})
    rank = get_product_rank(state.belief, product_id)
    return {
        "product": context.products.serialize_product(product_id, build_url)
        | {"match": state.belief.match_set.contains_product(product_id)},
        "rank": None if rank is None else rank + 1,
        "reasons": reasons,
    }
