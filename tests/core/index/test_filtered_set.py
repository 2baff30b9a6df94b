"""Filters and facet counts, compared with a reference implementation."""

from hypothesis import given, settings
from hypothesis import strategies as st

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.filtering import Filter
from shopsearch.core.index.snapshot import Document, Offer, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.results import get_ranked_ids

facets = st.dictionaries(st.sampled_from("xyz"), st.lists(st.sampled_from("abc"), max_size=2))
prices = st.none() | st.sampled_from([9.99, 20.0, 59.99])
offers = st.dictionaries(st.sampled_from(["", "trade"]), st.builds(Offer, prices, st.booleans()))
variants = st.lists(st.tuples(st.integers(0, 5), facets, offers), max_size=14)


def matches_filter(document, scope, filter):
    offer = document.offers.get(scope)
    if offer is None or not filter:
        return offer is not None
    low, high, price = filter.min_price, filter.max_price, offer.price
    return (
        offer.in_stock
        and all(
            set(document.facets.get(name, ())) & set(v) for name, v in filter.facets.items() if v
        )
        and (low is None or (price is not None and price >= low))
        and (high is None or (price is not None and price <= high))
    )


def build_documents(variants, prefix):
    ordered = enumerate(sorted(variants, key=lambda variant: variant[0]))
    return [Document(f"{prefix}{n}", f"g{g}", "", facets=f, offers=o) for n, (g, f, o) in ordered]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    variants, variants, st.builds(Filter, facets, prices, prices), st.sampled_from(["", "trade"])
)
def test_results_and_counts_match_the_reference(old, new, filter, scope):
    old, new = build_documents(old, "old"), build_documents(new[:3], "new")
    replaced, hidden = (
        {document.group_key for document in new} | {"g5"},
        frozenset({"old1", "new0"}),
    )
    base = Segment.build(old, "e")
    catalog = Catalog(base, Segment.build(new, "e", base=base), replaced)
    visible = [
        i for i in [*(i for i in old if i.group_key not in replaced), *new] if i.id not in hidden
    ]
    filtered_set = filter_products(catalog, scope, filter, hidden)

    def get_matching_groups(filter):
        return {
            document.group_key for document in visible if matches_filter(document, scope, filter)
        }

    allowed = {document.id for document in visible if matches_filter(document, scope, filter)}
    for sort in ("relevance", "price", "-price"):
        results = get_ranked_ids(Belief(filtered_set), 0, 99, sort)
        assert set(results) <= allowed
        assert sorted(map(catalog.get_group_key, results)) == sorted(get_matching_groups(filter))
    result_prices = [
        catalog.get_offer(id, scope).price
        for id in get_ranked_ids(Belief(filtered_set), 0, 99, "price")
    ]
    assert result_prices == sorted(result_prices, key=lambda price: 1e9 if price is None else price)
    assert filtered_set.group_count == len(get_matching_groups(filter))
    for name in "xyz":
        counts = dict(filtered_set.facet_counts.get(name, ()))
        for value in "abc":
            refined = Filter({**filter.facets, name: [value]}, filter.min_price, filter.max_price)
            assert counts.get(value, 0) == len(get_matching_groups(refined))
