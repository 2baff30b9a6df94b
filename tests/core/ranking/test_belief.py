import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shopsearch.core.index.attribute import Attribute
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.filtering import Filter
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import (
    BoostEvidence,
    ComparisonEvidence,
    DislikeEvidence,
    LikeEvidence,
    PhotoEvidence,
    PickEvidence,
    TextEvidence,
)
from shopsearch.core.ranking.results import get_ranked_ids, get_ranked_rows, get_row_rank

rows = st.integers(0, 79)
turns = st.one_of(
    st.builds(LikeEvidence, rows),
    st.builds(DislikeEvidence, rows),
    st.builds(
        ComparisonEvidence,
        rows,
        st.sampled_from(["heel", "shaft", "unknown"]),
        st.sampled_from(["more", "less", "same"]),
    ),
    st.builds(PickEvidence, st.none() | rows, st.lists(rows, max_size=12).map(tuple)),
    st.builds(TextEvidence, st.text(max_size=12), st.none(), st.booleans()),
)


def get_top_shoes(catalog, shoes, *evidence, count=8):
    by_id = {shoe.id: shoe for shoe in shoes}
    return [
        by_id[id] for id in get_ranked_ids(Belief(filter_products(catalog), evidence), 0, count)
    ]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(turns, max_size=40), st.randoms(use_true_random=False))
def test_posterior_is_order_invariant_and_strictly_positive(small_catalog, evidence, random):
    probabilities = Belief(filter_products(small_catalog), evidence).probabilities
    random.shuffle(evidence)
    assert Belief(filter_products(small_catalog), evidence).probabilities == pytest.approx(
        probabilities, rel=0.01
    )
    assert (probabilities > 0).all()
    assert probabilities.sum() == pytest.approx(1)


def test_more_and_less_select_opposite_sides_of_the_pivot(small_catalog, shoes):
    pivot = small_catalog.get_row(min(shoes, key=lambda shoe: abs(shoe.heel - 5)).id)
    assert (
        min(
            shoe.heel
            for shoe in get_top_shoes(
                small_catalog, shoes, ComparisonEvidence(pivot, "heel", "more")
            )
        )
        > 5
    )
    assert (
        max(
            shoe.heel
            for shoe in get_top_shoes(
                small_catalog, shoes, ComparisonEvidence(pivot, "heel", "less")
            )
        )
        < 5
    )


def test_lower_reliability_reduces_entropy_less(small_catalog):
    def compute_entropy(reliability):
        attribute = Attribute(
            "heel", small_catalog.attributes["heel"].direction, reliability=reliability
        )
        answers = [ComparisonEvidence(row, "heel", "more") for row in range(0, 80, 4)]
        return Belief(
            filter_products(Catalog(small_catalog.base, attributes=[attribute])), answers
        ).entropy

    assert compute_entropy(0.95) < compute_entropy(0.3) - 0.3
    assert compute_entropy(0.3) > np.log(80) - 0.6


def test_pick_ranks_similar_products_first(small_catalog, shoes):
    boot, heel = max(shoes, key=lambda s: s.shaft), max(shoes, key=lambda s: s.heel - s.shaft)
    shown_rows = (small_catalog.get_row(boot.id), small_catalog.get_row(heel.id))
    boots = get_top_shoes(small_catalog, shoes, PickEvidence(shown_rows[0], shown_rows), count=5)
    heels = get_top_shoes(small_catalog, shoes, PickEvidence(shown_rows[1], shown_rows), count=5)
    assert (boots[0], heels[0]) == (boot, heel)
    assert np.mean([s.shaft for s in boots]) > np.mean([s.shaft for s in heels]) + 10


def test_pick_of_none_ranks_shown_products_last(small_catalog):
    belief = Belief(filter_products(small_catalog), [PickEvidence(None, (3, 30, 60))])
    assert min(get_row_rank(belief, row) for row in (3, 30, 60)) >= 77


def test_liked_product_ranks_first_and_disliked_last(small_catalog):
    belief = Belief(filter_products(small_catalog), [LikeEvidence(5), DislikeEvidence(50)])
    assert (get_row_rank(belief, 5), get_row_rank(belief, 50)) == (0, 79)


def test_each_product_ranks_first_for_its_own_image(small_catalog, shoes):
    assert all(
        get_top_shoes(small_catalog, shoes, PhotoEvidence(shoe.features), count=1) == [shoe]
        for shoe in shoes
    )


def test_explanation_has_a_score_per_evidence_name(small_catalog, shoes):
    belief = Belief(
        filter_products(small_catalog), [PhotoEvidence(shoes[0].features), TextEvidence("nowhere")]
    )
    reasons = belief.explain_product(shoes[0].id)
    assert reasons["photo"] > 10
    assert reasons["words"] == 0


def test_ivf_probing_recalls_the_exact_first_page(large_catalog):
    recalls = []
    for row in range(0, 4000, 400):
        evidence = [
            LikeEvidence(row),
            ComparisonEvidence(7, "heel", "more"),
            PickEvidence(row, (row, 11, 2222)),
        ]
        bounded, exact = (
            Belief(filter_products(large_catalog), evidence, max_candidates)
            for max_candidates in (800, 4000)
        )
        assert len(bounded.candidates) < 2000
        recalls.append(np.isin(get_ranked_rows(exact, 24), get_ranked_rows(bounded, 24)).mean())
    assert np.mean(recalls) > 0.95


@pytest.mark.parametrize("sort", ["relevance", "price", "-price"])
@pytest.mark.parametrize("evidence", [[], [LikeEvidence(9)], [BoostEvidence({9: -3.0, 10: 3.0})]])
def test_pagination_returns_every_product_once(large_catalog, sort, evidence):
    belief = Belief(filter_products(large_catalog), evidence, max_candidates=500)
    ids = [id for offset in range(0, 4200, 350) for id in get_ranked_ids(belief, offset, 350, sort)]
    assert len(ids) == len(set(ids)) == 4000


def test_selective_filter_returns_a_full_page(large_catalog):
    belief = Belief(
        filter_products(large_catalog, filter=Filter({"range": ["rare"]})),
        [LikeEvidence(9)],
        max_candidates=30,
    )
    ids = get_ranked_ids(belief, 0, 24)
    assert len(ids) == 24
    assert all(int(id[1:]) % 100 == 0 for id in ids)


@pytest.mark.parametrize("max_candidates", [500, 4000])
def test_boosts_apply_without_feedback(large_catalog, max_candidates):
    belief = Belief(
        filter_products(large_catalog), [BoostEvidence({9: -3.0, 10: 3.0})], max_candidates
    )
    assert (get_row_rank(belief, 10), get_row_rank(belief, 9)) == (0, 3999)


def test_first_page_without_feedback_is_diverse(small_catalog, shoes):
    assert len({shoe.style for shoe in get_top_shoes(small_catalog, shoes, count=12)}) >= 9


def test_pinned_products_rank_first_unless_filtered_out(small_catalog, shoes):
    visible, hidden = shoes[0], next(shoe for shoe in shoes if shoe.brand != shoes[0].brand)
    pins = [hidden.id, visible.id]
    assert get_ranked_ids(Belief(filter_products(small_catalog)), 0, 2, pinned_ids=pins) == pins
    belief = Belief(filter_products(small_catalog, hidden_ids=frozenset([hidden.id])))
    ranked_ids = get_ranked_ids(belief, 0, 99, pinned_ids=pins)
    assert (ranked_ids[0], len(ranked_ids), len(set(ranked_ids))) == (visible.id, 79, 79)
