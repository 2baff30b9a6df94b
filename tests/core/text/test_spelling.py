import pytest

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Offer, Segment
from shopsearch.core.text.completion import complete_query
from shopsearch.core.text.spelling import correct_spelling

TITLES = [
    *("Steel toe ankle boots", "Leather ankle boots", "Leather boat shoes", "Rope sandals"),
    *("Timberland hiking boots", "Schwartz sneakers", "Timberland boat shoes", "Point loafer"),
]


@pytest.fixture(scope="module")
def catalog():
    documents = [
        Document(f"p{n}", f"g{n}", title, product_codes=["loafr"]) for n, title in enumerate(TITLES)
    ]
    documents.append(Document("trade", "h", "Wholesale clogs", offers={"trade": Offer()}))
    return Catalog(Segment.build(documents, "none"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lether sandles", "leather sandals"),
        ("Timberlnd ankel bootz", "timberland ankle boots"),
        ("yelow sandels, size 39", "yellow sandals, size 39"),
        ("sneekers", "sneakers"),
    ],
)
def test_typos_are_corrected_to_indexed_terms(catalog, text, expected):
    assert correct_spelling(text, filter_products(catalog))[0] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Stiefel",
        "rote Schuhe",
        "schwarz",
        "botas",
        "bottes",
        "pointy",
        "loafr",
        "bootz-12",
        "靴下長靴",
    ],
)
def test_dictionary_words_and_product_codes_are_unchanged(catalog, text):
    assert correct_spelling(text, filter_products(catalog))[0] == text


def test_correction_does_not_leak_terms_of_another_scope(catalog):
    assert correct_spelling("wholesal", filter_products(catalog))[0] == "wholesal"
    assert correct_spelling("wholesal", filter_products(catalog, "trade"))[0] == "wholesale"


def get_completions(text, filtered_set):
    return [match.term for match in complete_query(text, filtered_set, 8)]


def test_completions_are_ordered_by_frequency_and_match_preceding_tokens(catalog):
    assert get_completions("bo", filter_products(catalog)) == ["boots", "boat"]
    assert get_completions("red Hiking bo", filter_products(catalog)) == ["boots"]
    assert get_completions("boots le", filter_products(catalog)) == ["leather"]


@pytest.mark.parametrize(
    ("text", "expected"), [("snak", "sneakers"), ("lae", "leather"), ("timbrel", "timberland")]
)
def test_misspelled_prefix_is_completed(catalog, text, expected):
    assert get_completions(text, filter_products(catalog))[0] == expected


def test_hidden_products_give_no_completions(catalog):
    assert get_completions(
        "s", filter_products(catalog, hidden_ids=frozenset({"p0", "p3", "p5"}))
    ) == ["shoes"]
    assert get_completions("clo", filter_products(catalog)) == []
