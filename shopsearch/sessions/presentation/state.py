"""Serialize a `SearchResult` as the API's State, Page or Prompt."""

from shopsearch.sessions.filters import get_facet_label, get_value_label, serialize_filter
from shopsearch.sessions.presentation.chips import serialize_chips, serialize_relaxations
from shopsearch.sessions.ranking import SearchResult, SearchState
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS, TURN_TYPES
from shopsearch.sessions.types import Json, UrlBuilder

# Per facet, by descending count. Selected values are included even beyond this limit.
MAX_LISTED_FACET_VALUES = 1000


def serialize_page(result: SearchResult, build_url: UrlBuilder = str) -> Json:
    products = result.state.context.products
    is_match = result.state.belief.match_set.contains_product
    results = [
        products.serialize_product(id, build_url) | {"match": is_match(id)}
        for id in result.product_ids
    ]
    related_count = result.total_count - result.count
    return {"count": result.count, "related_count": related_count, "results": results}


def serialize_prompt(result: SearchResult, build_url: UrlBuilder = str) -> Json | None:
    if not (prompt := result.prompt):
        return None
    presenter = PROMPT_PRESENTERS[prompt["kind"]]
    return {"kind": presenter.name, **presenter.serialize(prompt, result.state.context, build_url)}


def serialize_state(result: SearchResult, build_url: UrlBuilder = str) -> Json:
    state, context = result.state, result.state.context
    facets, prices = _serialize_facets(state), state.belief.match_set.price_range
    currency = context.products.currency
    return {
        "id": result.session_id and str(result.session_id),
        "share": result.share_id and str(result.share_id),
        "index": context.index.name,
        **serialize_page(result, build_url),
        "prompt": serialize_prompt(result, build_url),
        "prompts": [k for k in result.prompt_kinds if PROMPT_PRESENTERS[k].is_available(context)],
        "turns": [
            {
                "id": turn.number,
                "kind": turn.kind,
                "label": TURN_TYPES[turn.kind].get_label(turn, context),
                **TURN_TYPES[turn.kind].serialize(turn, context, build_url),
            }
            for turn in context.turns
        ],
        "chips": serialize_chips(context, build_url),
        "attributes": [
            {"key": key, "more": more, "less": less}
            for key, (more, less) in context.products.attribute_labels.items()
        ],
        "facets": facets,
        "facet_labels": {name: get_facet_label(context.index, name) for name in facets},
        "filter": serialize_filter(context.filter),
        "price_range": prices and {"min": prices[0], "max": prices[1], "currency": currency},
        "narrowing": round(state.belief.progress, 3),
        "nothing_close": bool(state.belief.has_no_match),
        "drop": [] if result.count else serialize_relaxations(state),
    }


def _serialize_facets(state: SearchState) -> dict[str, list[Json]]:
    facets, index = {}, state.context.index
    for name, counts in state.belief.match_set.facet_counts.items():
        pairs = counts[:MAX_LISTED_FACET_VALUES]
        if selected_values := state.context.filter.facets.get(name):
            pairs += [p for p in counts[MAX_LISTED_FACET_VALUES:] if p[0] in selected_values]
        facets[name] = [
            {"value": value, "label": get_value_label(index, name, value), "count": count}
            for value, count in pairs
        ]
    return facets
