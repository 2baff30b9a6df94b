"""Order a belief into results: one rank per group, over the whole filtered set."""

from collections.abc import Sequence

import numpy as np

from shopsearch.core.arrays import Array, concatenate_ranges, top_k_indices
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.index.similarity import compute_distances
from shopsearch.core.ranking.belief import Belief

# A price sort lists first the groups whose probability is within this factor of page 1's lowest.
CLOSE_MATCH_RATIO = 20.0
PAGE_SIZE, DIVERSE_ROW_COUNT = 24, 48


def get_ranked_ids(
    belief: Belief, offset: int, limit: int, sort: str = "relevance", pinned_ids: Sequence[str] = ()
) -> list[str]:
    """Return a page of product IDs. By relevance, `pinned_ids` that match the filter come first."""
    catalog, filtered_set = belief.catalog, belief.filtered_set
    matching_ids = filter(filtered_set.contains_product, reversed(pinned_ids))
    group_pins = {catalog.get_group_key(product_id): product_id for product_id in matching_ids}
    pins = [
        id for id in dict.fromkeys(pinned_ids) if id in group_pins.values() and sort == "relevance"
    ]
    rows = get_ranked_rows(belief, offset + limit, sort)
    if pins:
        pinned_groups = catalog.get_candidates([catalog.get_row(id) or 0 for id in pins]).group_ids
        rows = rows[~np.isin(catalog.get_candidates(rows).group_ids, pinned_groups)]
    start, stop = (max(bound - len(pins), 0) for bound in (offset, offset + limit))
    page_rows = catalog.get_candidates(rows[start:stop]).primary_image_rows.tolist()
    exact_matches = belief.exact_matches if sort == "relevance" else {}
    product_ids = [exact_matches.get(row) or filtered_set.get_product_id(row) for row in page_rows]
    return pins[offset:][:limit] + product_ids


def get_product_rank(belief: Belief, product_id: str) -> int | None:
    """Return the 0-based rank of the product's group, or None if the group is filtered out."""
    if (row := belief.catalog.get_row(product_id)) is None:
        return None
    rank = get_row_rank(belief, row)
    return rank if rank < belief.filtered_set.group_count else None


def get_row_rank(belief: Belief, row: int) -> int:
    """Return the 0-based rank of the group of `row`, or the group count if it is filtered out."""
    catalog, probabilities = belief.catalog, belief.relative_probabilities
    group_id = catalog.get_candidates([row]).group_ids[0]
    members = np.flatnonzero((belief.candidates.group_ids == group_id) & (probabilities > 0))
    if len(members) and not belief.has_no_feedback:
        labels = _get_group_labels(belief)
        totals, label = np.bincount(labels, probabilities), labels[members[0]]
        offset = 0
        if _is_partitioned(belief, "relevance"):
            is_match = belief.match_set.row_mask[belief.candidates.rows]
            match_totals = np.bincount(labels, probabilities * is_match)
            offset = 0 if match_totals[label] else belief.match_set.group_count
            totals = match_totals if match_totals[label] else totals * (match_totals == 0)
        return offset + int(
            (totals > totals[label]).sum() + (totals[:label] == totals[label]).sum()
        )
    ranked = catalog.get_candidates(get_ranked_rows(belief, belief.filtered_set.group_count))
    return int(np.append(ranked.group_ids == group_id, True).argmax())


def get_ranked_rows(belief: Belief, group_count: int, sort: str = "relevance") -> Array:
    """Return the best row of each of the first `group_count` groups."""
    if _is_partitioned(belief, sort):
        return _rank_matches_first(belief, group_count, sort)
    if sort != "relevance":
        return _rank_by_price(belief, group_count, descending=sort == "-price")
    return _rank_by_relevance(belief, group_count)


def get_related_offset(belief: Belief, sort: str, pinned_ids: Sequence[str] = ()) -> int | None:
    """Return the 0-based rank at which related products follow the matches; None if they mix."""
    if not _is_partitioned(belief, sort):
        return None if belief.match_set.group_count else 0
    catalog, is_match = belief.catalog, belief.match_set.contains_product
    related_pins = {
        catalog.get_group_key(id)
        for id in filter(belief.filtered_set.contains_product, pinned_ids)
        if sort == "relevance" and not any(map(is_match, catalog.get_variant_ids(id)))
    }
    return belief.match_set.group_count + len(related_pins)


def _is_partitioned(belief: Belief, sort: str) -> bool:
    if sort == "relevance" and not belief.lists_matches_first:
        return False
    return belief.match_set is not belief.filtered_set and belief.match_set.group_count > 0


def _rank_matches_first(belief: Belief, group_count: int, sort: str) -> Array:
    """Return the matches in the order `sort`, then the related products by relevance."""
    match_set, get_candidates = belief.match_set, belief.catalog.get_candidates
    rows = _rank_candidates(belief, group_count, match_set.row_mask)[0]
    if sort != "relevance":
        rows = _sort_all_groups(match_set, descending=sort == "-price")
    elif len(rows) < min(group_count, match_set.group_count):  # Not every match is a candidate.
        rows = np.concatenate([rows, np.flatnonzero(match_set.row_mask)])
        rows = _deduplicate_groups(rows, get_candidates(rows).group_ids, rows[:0])
    if len(rows) >= group_count:
        return rows[:group_count]
    related = _rank_by_relevance(belief, group_count + len(rows))
    match_groups = get_candidates(rows).group_ids
    related = _deduplicate_groups(related, get_candidates(related).group_ids, match_groups)
    return np.concatenate([rows, related])[:group_count]


def _rank_by_relevance(belief: Belief, group_count: int) -> Array:
    rows, scores = _rank_candidates(belief, group_count)
    # With no feedback, groups with a negative boost rank below even the unscored rows.
    is_leading = scores >= 1 if belief.has_no_feedback else scores > 0
    if np.count_nonzero(is_leading) >= group_count:
        return rows
    unscored_rows = _rank_unscored_rows(belief, group_count)
    return np.concatenate([rows[is_leading], unscored_rows, rows[~is_leading]])[:group_count]


def _rank_candidates(
    belief: Belief, group_count: int, row_mask: Array | None = None
) -> tuple[Array, Array]:
    """Return the best row and the score of the top `group_count` groups of the candidates."""
    labels = _get_group_labels(belief)
    if belief.has_no_feedback:
        scores = _compute_initial_scores(belief)
        totals: Array = np.zeros(len(labels))
        np.maximum.at(totals, labels, scores)
    else:
        scores = belief.relative_probabilities
        scores = scores if row_mask is None else scores * row_mask[belief.candidates.rows]
        totals = np.bincount(labels, scores)
    groups = top_k_indices(totals, group_count)
    groups = groups[totals[groups] > 0]
    ranks = np.full(len(totals), len(groups))
    ranks[groups] = np.arange(len(groups))
    members = np.flatnonzero(ranks[labels] < len(groups))
    members = members[np.lexsort((-scores[members], ranks[labels[members]]))]
    best = members[np.diff(ranks[labels[members]], prepend=-1) > 0]
    return belief.candidates.rows[best], totals[groups]


def _get_group_labels(belief: Belief) -> Array:
    """Return the candidates' group IDs, renumbered consecutively from 0."""
    group_ids = belief.candidates.group_ids
    return belief.candidates.cache.get_or_compute("groups", lambda: np.unique_inverse(group_ids)[1])


def _compute_initial_scores(belief: Belief) -> Array:
    """Return the scores before any feedback: about 1, with a small bonus for diverse rows."""
    candidates, cache = belief.candidates, belief.filtered_set.cache
    scores = belief.relative_probabilities / np.exp(candidates.log_priors, dtype=np.float64)
    median = np.median(scores[scores > 0]) if scores.any() else 1
    scores = (scores / median).round(4) + (scores > 0) * 1e-9
    bonuses = np.random.default_rng(0).random(len(scores)) / 10
    for rank, row in enumerate(cache.get_or_compute("diverse", lambda: _select_medoids(belief))):
        bonuses[candidates.rows == row] = 0.3 - rank / (10 * DIVERSE_ROW_COUNT)
    return np.asarray(scores * (1 + bonuses * candidates.has_image))


def _select_medoids(belief: Belief) -> Array:
    """Return up to DIVERSE_ROW_COUNT rows that cover the filtered set, by greedy k-medoids."""
    sample = belief.catalog.get_candidates(belief.filtered_set.sampled_rows)
    sample = belief.catalog.get_candidates(sample.rows[sample.has_image])
    distances = compute_distances(sample, sample)
    min_distances, medoids = np.full(len(sample), 9, np.float32), []
    for _ in range(min(DIVERSE_ROW_COUNT, len(sample))):
        medoids.append(np.minimum(distances, min_distances).sum(axis=1).argmin())
        min_distances = np.minimum(min_distances, distances[medoids[-1]])
    return sample.rows[medoids]


def _rank_unscored_rows(belief: Belief, group_count: int) -> Array:
    """Return a row each of up to `group_count` non-candidate groups, by centroid score."""
    if belief.cluster_scores is None:
        return np.zeros(0, np.int64)
    base, order = belief.catalog.base, np.argsort(-belief.cluster_scores, kind="stable")
    cluster_count = 64
    while True:
        clusters = order[:cluster_count]
        rows = concatenate_ranges(base.cluster_starts[clusters], base.cluster_starts[clusters + 1])
        rows = rows[belief.filtered_set.row_mask[rows]]
        rows = _deduplicate_groups(rows, base.row_groups[rows], belief.candidates.group_ids)
        if len(rows) >= group_count or cluster_count >= len(order):
            return rows[:group_count]
        cluster_count *= 4


def _rank_by_price(belief: Belief, group_count: int, descending: bool) -> Array:
    """Sort close matches by price, then the others, so that cheap irrelevant rows do not lead."""
    filtered_set, get_candidates = belief.filtered_set, belief.catalog.get_candidates
    close_rows = np.zeros(0, np.int64)
    if not belief.has_no_feedback and filtered_set.group_count:
        rows, scores = _rank_candidates(belief, len(belief.candidates))
        threshold = scores[: min(PAGE_SIZE, len(scores) // 20 + 1)][-1]
        close_rows = rows[scores * CLOSE_MATCH_RATIO >= threshold]
        close_rows = _sort_rows(filtered_set, close_rows, descending)
    if len(close_rows) >= group_count:
        return close_rows[:group_count]
    rows = _sort_all_groups(filtered_set, descending)
    rows, close_groups = rows[: group_count + len(close_rows)], get_candidates(close_rows).group_ids
    rows = _deduplicate_groups(rows, get_candidates(rows).group_ids, close_groups)
    return np.concatenate([close_rows, rows])[:group_count]


def _sort_rows(filtered_set: FilteredSet, rows: Array, descending: bool) -> Array:
    prices = filtered_set.row_prices[rows]
    return rows[np.argsort(-prices if descending else prices, kind="stable")]


def _sort_all_groups(filtered_set: FilteredSet, descending: bool) -> Array:
    """Return the cheapest row of each group of `filtered_set`, sorted by price."""

    def sort_groups() -> Array:
        rows = _sort_rows(filtered_set, np.flatnonzero(filtered_set.row_mask), descending=False)
        group_ids = filtered_set.catalog.get_candidates(rows).group_ids
        return _sort_rows(filtered_set, _deduplicate_groups(rows, group_ids, rows[:0]), descending)

    return filtered_set.cache.get_or_compute(("price", descending), sort_groups)


def _deduplicate_groups(rows: Array, group_ids: Array, excluded_groups: Array) -> Array:
    """Keep the first of `rows` in each group that is not in `excluded_groups`, in order."""
    first_indices = np.sort(np.unique(group_ids, return_index=True)[1])
    return rows[first_indices[~np.isin(group_ids[first_indices], excluded_groups)]]
