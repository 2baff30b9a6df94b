import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shopsearch.core.arrays import compute_entropy
from shopsearch.core.dialogue import (
    PROMPT_KINDS,
    PROMPT_TYPES,
    ActionCandidates,
    HistoryEntry,
    build_prompt,
)
from shopsearch.core.dialogue.action_mask import get_allowed_actions
from shopsearch.core.index.attribute import Attribute
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import LikeEvidence
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL, compute_choice_weights


def test_action_indices_are_unique_and_keep_the_released_order():
    assert PROMPT_KINDS[:4] == ("sketch", "compare", "question", "pick")
    assert [t.action_index for t in PROMPT_TYPES.values()] == list(range(len(PROMPT_TYPES)))


def test_hidden_products_never_appear_in_a_prompt(small_catalog, shoes):
    hidden_ids = frozenset(shoe.id for shoe in shoes[:60])
    evidence = [LikeEvidence(small_catalog.get_row(shoes[0].id))]
    belief = Belief(filter_products(small_catalog, hidden_ids=hidden_ids), evidence)
    rows = [row for kind in PROMPT_KINDS for row in build_prompt(belief, kind, []).rows]
    assert len(rows) >= 15  # A pivot, twelve pick options and at least two facet examples.
    assert not hidden_ids & {small_catalog.get_product_id(row) for row in rows}


def test_pick_options_have_more_gain_than_random_options(large_catalog):
    candidates = ActionCandidates(Belief(filter_products(large_catalog)), [])
    sample, weights = candidates.sample

    def compute_gain(rows):
        probabilities = compute_choice_weights(
            large_catalog.get_candidates(rows), sample, DEFAULT_PICK_MODEL.block_scales
        )[0]
        probabilities /= probabilities.sum(axis=0)
        conditional_entropy = compute_entropy(probabilities, axis=0) @ weights
        return compute_entropy(probabilities @ weights) - conditional_entropy

    prompt, rng = candidates.get_prompt("pick"), np.random.default_rng(0)
    assert prompt.gain == pytest.approx(compute_gain(prompt.rows), abs=0.01)
    assert prompt.gain > max(compute_gain(rng.choice(4000, 12)) for _ in range(20))


def test_question_uses_the_more_reliable_attribute_until_it_is_skipped(small_catalog):
    direction = small_catalog.attributes["heel"].direction
    attributes = [
        Attribute("unreliable", direction, reliability=0.5),
        Attribute("reliable", direction, reliability=0.9),
    ]
    belief = Belief(filter_products(Catalog(small_catalog.base, attributes=attributes)))
    prompt = build_prompt(belief, "question", [])
    assert prompt.attribute == "reliable"
    skip = HistoryEntry("skip", "question", question=(prompt.rows[0], "reliable"))
    assert build_prompt(belief, "question", [skip]).attribute == "unreliable"


def test_inapplicable_attribute_yields_no_question(small_catalog):
    direction = small_catalog.attributes["heel"].direction
    attribute = Attribute("heel", direction, gate=np.zeros_like(direction), gate_offset=-1)
    belief = Belief(filter_products(Catalog(small_catalog.base, attributes=[attribute])))
    assert build_prompt(belief, "question", []) is None


@settings(derandomize=True, max_examples=200)
@given(st.data())
def test_action_mask_makes_any_policy_alternate(data):
    history = []
    for _ in range(15):
        kind = data.draw(st.sampled_from(get_allowed_actions(history, PROMPT_KINDS)))
        assert not (history and history[-1].is_skip and history[-1].prompt_kind == kind)
        answer = PROMPT_TYPES[kind].answer_turn_kind
        history.append(HistoryEntry(data.draw(st.sampled_from([answer, answer, "skip"])), kind))
    kinds = [entry.prompt_kind for entry in history]
    assert kinds.count("sketch") == 1
    assert set(kinds[:13]) == set(PROMPT_KINDS)
    assert all(len(set(kinds[start : start + 4])) > 1 for start in range(12))


def test_view_turn_does_not_affect_the_action_mask():
    assert get_allowed_actions([HistoryEntry("view", "sketch")], PROMPT_KINDS) == list(PROMPT_KINDS)
