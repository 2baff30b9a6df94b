from dataclasses import replace

import pytest

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import TextEvidence
from shopsearch.core.ranking.results import get_ranked_ids


@pytest.fixture(scope="module")
def search(encoder, shoes):
    """Return a function from text to (belief, ranked IDs). No title has a color or category."""
    documents = [
        Document(shoe.id, shoe.id, "Article", image_features=[shoe.features]) for shoe in shoes
    ]
    black_index = next(n for n, shoe in enumerate(shoes) if shoe.color == "black")
    documents[black_index] = replace(
        documents[black_index], id="winged", title="Red Wing", facets={"brand": ["Red Wing"]}
    )
    documents[-2] = replace(documents[-2], id="90")
    documents += [
        replace(documents[-1], id="size-41", product_codes=["AB-1234/41"]),
        Document("no-photo", "no-photo", "Crème Brûlée loafers"),
    ]
    catalog = Catalog(Segment.build(documents, encoder.model_id))

    def run_search(text, **options):
        evidence = TextEvidence(text, encoder.encode_texts([text])[0], **options)
        belief = Belief(filter_products(catalog), [evidence])
        return belief, get_ranked_ids(belief, 0, 99)

    return run_search


@pytest.fixture(scope="module")
def shaft_heights(shoes):
    """Shaft height by product ID, including the IDs that the `search` fixture substitutes."""
    black_shoe = next(shoe for shoe in shoes if shoe.color == "black")
    aliases = {"winged": black_shoe.shaft, "90": shoes[-2].shaft, "size-41": shoes[-1].shaft}
    return {shoe.id: shoe.shaft for shoe in shoes} | aliases | {"no-photo": 0}


def test_text_matches_images_in_any_language(search, shaft_heights):
    for text in ("tall boots", "Stiefel"):
        assert all(shaft_heights[id] > 0 for id in search(text)[1][:4])


def test_brand_ranks_first_but_color_term_does_not_match_brand(search):
    assert search("red wing")[1][0] == "winged"
    assert "winged" not in search("red")[1][:3]


@pytest.mark.parametrize("text", ["AB-1234/41", "ab 1234 41", "sandals ab123441"])
def test_product_code_ranks_its_variant_first(search, text):
    assert search(text)[1][0] == "size-41"


def test_short_number_in_a_query_is_not_a_product_code(search):
    assert search("90")[1][0] == "90"
    assert search("air max 90")[0].explain_product("90")["words"] < 20


def test_product_without_image_matches_by_keywords(search):
    assert search("creme brulee loafer")[1][0] == "no-photo"


def test_synonym_matches(search):
    assert search("pudding", synonyms={"pudding": ("crème brûlée",)})[1][0] == "no-photo"


def test_matches_of_negated_text_rank_last(search, shaft_heights):
    assert all(shaft_heights[id] > 0 for id in search("tall boots", negated=True)[1][-4:])


def test_has_no_match_only_for_unrelated_text(search):
    assert search("a lawn mower")[0].has_no_match
    assert not search("high heels")[0].has_no_match
    assert not search("red wing")[0].has_no_match
