"""Derive the context, the belief, the result page and the next prompt from a list of turns."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import UUID

from shopsearch.core.dialogue import (
    OUTCOME_TURN_KINDS,
    SKIP_TURN_KIND,
    HistoryEntry,
    build_prompt,
    select_next_prompt,
)
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.index.filtering import Filter
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import Evidence
from shopsearch.core.ranking.results import PAGE_SIZE, get_ranked_ids, get_related_offset
from shopsearch.core.text.parser import ParsedQuery
from shopsearch.core.text.refinement import apply_refinements
from shopsearch.core.text.variants import select_named_variants
from shopsearch.merchandising.rules import get_active_rules
from shopsearch.models import Turn
from shopsearch.serving.behavior import load_shop_profile
from shopsearch.serving.policy import load_active_policy
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.impressions import build_seen_evidence
from shopsearch.sessions.preferences import apply_preferences
from shopsearch.sessions.turn_types import TURN_TYPES
from shopsearch.sessions.types import Json, PageParams
from shopsearch.sessions.visibility import VisibleProducts

# Each attempt checks the availability of four times as many ranked products as the previous one.
MAX_RANKING_ATTEMPTS = 6
MAX_LOOKAHEAD = 20_000
MAX_FILTER_LOOKAHEAD = 500  # Lower, because checking price and stock loads each product.
# Up to this offset the preceding pages are checked too, so that pagination omits no product.
MAX_CHECKED_OFFSET = 2_000


@dataclass(frozen=True)
class SearchState:
    context: SearchContext
    evidence: Sequence[Evidence]
    filtered_set: FilteredSet

    @cached_property
    def belief(self) -> Belief:
        return Belief(
            self.filtered_set,
            self.evidence,
            extra_match_rows=self.context.rules.get_query_pin_rows(),
        )

    @property
    def has_no_results(self) -> bool:
        return bool(self.belief.has_no_match or not self.filtered_set.group_count)


@dataclass(frozen=True)
class SearchResult:
    state: SearchState
    page: PageParams
    product_ids: list[str]
    prompt: Json | None  # In the format of `Turn.prompt`.
    prompt_kinds: Sequence[str]
    session_id: UUID | None = None
    share_id: UUID | None = None

    @property
    def count(self) -> int:
        return self.state.belief.match_set.group_count

    @property
    def total_count(self) -> int:
        """The number of matching and related groups."""
        return self.state.filtered_set.group_count

    @property
    def related_offset(self) -> int | None:
        return get_related_offset(
            self.state.belief, self.page.sort, self.state.context.rules.pinned_ids
        )

    @property
    def next_offset(self) -> int | None:
        offset = self.page.offset + self.page.limit
        return offset if offset < self.total_count else None


def build_search_context(
    products: VisibleProducts,
    turns: Sequence[Turn],
    *,
    is_shared: bool = False,
    preferences: Json | None = None,
) -> SearchContext:
    last_turns = {turn.kind: turn for turn in turns}
    active_turns: list[Turn] = []
    parsed_queries: dict[int, ParsedQuery] = {}
    filter = Filter()
    for turn in turns:
        turn_type = TURN_TYPES[turn.kind]
        if query := turn_type.get_query(turn):
            if query.restarts:
                active_turns, parsed_queries, filter = [], {}, Filter()
            active_turns = [
                t for t in active_turns if not TURN_TYPES[t.kind].is_replaced_by(t, query)
            ]
            parsed_queries[turn.number] = query
        filter = turn_type.update_filter(turn, filter)
        if last_turns[turn.kind] is turn or not turn_type.replaces_previous:
            active_turns.append(turn)
    queries = dict(zip(parsed_queries, apply_refinements(parsed_queries.values()), strict=True))
    query_texts = [query.text for query in queries.values() if query.text]
    rules = get_active_rules(products.index, products.catalog, query_texts)
    shop_profile = load_shop_profile(products.index, products.catalog)
    profile = apply_preferences(shop_profile, products.catalog, preferences)
    return SearchContext(
        products,
        turns,
        active_turns,
        queries,
        query_texts,
        rules,
        filter,
        rules.hidden_ids,
        is_shared,
        profile,
        is_personalized=profile is not shop_profile and not is_shared,
    )


def build_search_state(context: SearchContext, encodings: Sequence[Arrays]) -> SearchState:
    """`encodings` holds the encoder output for each of `context.active_turns`."""
    evidence: list[Evidence] = []
    for turn, encoding in zip(context.active_turns, encodings, strict=True):
        evidence += TURN_TYPES[turn.kind].build_evidence(turn, context, encoding)
    # Results that were passed over with a skip are feedback on the last query, so they follow it.
    kinds = [turn.kind for turn in context.turns if turn.kind not in OUTCOME_TURN_KINDS]
    seen_index = len(evidence) if kinds[-1:] == [SKIP_TURN_KIND] else 0
    evidence[seen_index:seen_index] = build_seen_evidence(context)
    filtered_set = context.products.apply_filter(context.hidden_ids, context.filter)
    return SearchState(context, [*evidence, *context.rules.evidence], filtered_set)


def rank_products(
    state: SearchState, page: PageParams, prompt_kinds: Sequence[str] = ()
) -> SearchResult:
    """Return a page and a prompt. Ranking is repeated if they contain an unavailable product."""
    context, products = state.context, state.context.products
    turn_types = [(turn, TURN_TYPES[turn.kind]) for turn in context.turns]
    displayed_ids = [id for turn, type in turn_types for id in type.get_displayed_ids(turn)]
    listed_ids = [id for turn, type in turn_types for id in type.get_listed_ids(turn)]
    start = page.offset if page.offset > MAX_CHECKED_OFFSET else 0
    preceding_count = page.offset - start
    rank_count = preceding_count + page.limit
    mismatched_ids: set[str] = set()  # These pass the filter in the index but not in the database.
    for attempt in range(1, MAX_RANKING_ATTEMPTS + 1):
        state = _exclude_products(state, mismatched_ids)
        is_included = state.filtered_set.contains_product
        ranked_ids = _get_ranked_ids(state, start, rank_count, page.sort)
        page_ids = ranked_ids[preceding_count:]
        prompt = _select_prompt(state, prompt_kinds, page.prompt_kind)
        result_ids = [*page_ids, *(prompt["products"] if prompt else ())]
        products.load_products([*result_ids, *displayed_ids])
        products.check_availability([*ranked_ids[:preceding_count], *listed_ids])
        mismatched_ids |= products.find_filter_mismatches(result_ids, context.filter)
        if not any(map(is_included, products.unavailable_ids | mismatched_ids)):
            break
        state = _exclude_products(state, mismatched_ids)
        lookahead = min((rank_count + PAGE_SIZE) * 4**attempt, MAX_LOOKAHEAD)
        products.check_availability(next_ids := _get_ranked_ids(state, start, lookahead, page.sort))
        get_variant_ids = context.catalog.get_variant_ids
        if mismatched_ids:
            next_ids = next_ids[: preceding_count + MAX_FILTER_LOOKAHEAD]
            variant_ids = [v for id in next_ids for v in get_variant_ids(id) if is_included(v)]
            mismatched_ids |= products.find_filter_mismatches(variant_ids, context.filter)
        products.check_availability(
            [variant_id for id in products.unavailable_ids for variant_id in get_variant_ids(id)]
        )
    else:
        excluded_ids = products.unavailable_ids | mismatched_ids
        page_ids, prompt = [id for id in page_ids if id not in excluded_ids], None
    state = _exclude_products(state, mismatched_ids)
    return SearchResult(state, page, page_ids, prompt, prompt_kinds)


def _exclude_products(state: SearchState, ids: Set[str]) -> SearchState:
    """Return `state` without `ids` and the products known to be unavailable."""
    context = state.context
    hidden_ids = context.hidden_ids | ids if ids else context.hidden_ids
    filtered_set = context.products.apply_filter(hidden_ids, context.filter)
    is_unchanged = filtered_set is state.filtered_set
    return state if is_unchanged else replace(state, filtered_set=filtered_set)


def _get_ranked_ids(state: SearchState, offset: int, limit: int, sort: str) -> list[str]:
    if not limit or offset >= state.filtered_set.group_count:
        return []
    ids = get_ranked_ids(state.belief, offset, limit, sort, state.context.rules.pinned_ids)
    fixed_ids = {*state.context.rules.pinned_ids, *state.belief.exact_matches.values()}
    text, is_sorted = " ".join(state.context.query_texts), sort != "relevance"
    return select_named_variants(state.filtered_set, ids, text, fixed_ids, keeps_price=is_sorted)


def _select_prompt(
    state: SearchState, kinds: Sequence[str], requested_kind: str | None
) -> Json | None:
    if not kinds:
        return None
    context, belief = state.context, state.belief
    history = [_build_history_entry(turn, context) for turn in context.turns]
    requested_prompt = None
    if requested_kind and requested_kind in kinds:
        requested_prompt = build_prompt(belief, requested_kind, history, context.profile)
    prompt = requested_prompt or select_next_prompt(
        belief, history, kinds, load_active_policy(context.index, context.catalog), context.profile
    )
    if prompt is None:
        return None
    return {
        "kind": prompt.kind,
        "products": [state.filtered_set.get_product_id(row) for row in prompt.rows],
        "attribute": prompt.attribute,
        "trace": [round(float(value), 4) for value in prompt.summary],
        "chosen": requested_prompt is not None,
        **({"facet": prompt.facet, "options": list(prompt.options)} if prompt.facet else {}),
    }


def _build_history_entry(turn: Turn, context: SearchContext) -> HistoryEntry:
    prompt, question = turn.prompt or {}, None
    if prompt.get("attribute") and prompt["products"]:
        row = context.products.get_row(prompt["products"][0])
        question = None if row is None else (row, prompt["attribute"])
    kind, summary = prompt.get("kind"), prompt.get("trace", ())
    return HistoryEntry(
        turn.kind, kind, summary, question, prompt.get("instead_of"), prompt.get("facet")
    )
