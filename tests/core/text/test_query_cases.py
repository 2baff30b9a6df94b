"""Queries modeled on the bug reports of other search engines, on a catalog with no images."""

import csv
import json
from pathlib import Path

import pytest

from shopsearch.core.analyzer import analyze
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Offer, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import TextEvidence
from shopsearch.core.ranking.results import get_ranked_ids
from shopsearch.core.text.expansion import normalize_term
from shopsearch.core.text.spelling import correct_spelling

DIRECTORY = Path(__file__).parents[2] / "data/queries"
# These kinds depend on the query parser, which runs in the session layer.
PARSER_KINDS = ("typed-size", "variant-named-in-words", "variant-stock")
CASES = [
    case
    for case in json.loads((DIRECTORY / "cases.json").read_bytes())
    if case["kind"] not in PARSER_KINDS
]


@pytest.fixture(scope="module")
def search():
    with (DIRECTORY / "products.csv").open(newline="", encoding="utf-8") as file:
        documents = [
            Document(
                row["id"],
                row["group"] or row["id"],
                row["title"],
                row["description"],
                [code for code in (row["sku"], row["barcode"]) if code],
                {name: [row[name]] for name in ("brand", "color", "size") if row[name]},
                offers={"": Offer(float(row["price"]), row["stock"] != "0")},
            )
            for row in csv.DictReader(file)
        ]
    filtered_set = filter_products(Catalog(Segment.build(documents, "none")))
    return lambda text: Belief(
        filtered_set, [TextEvidence(correct_spelling(text, filtered_set)[0])]
    )


def get_match_ids(belief):
    return set(get_ranked_ids(belief, 0, belief.match_set.group_count))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}: {case['query']}")
def test_expected_products_match_and_rank_first(search, case):
    belief = search(case["query"])
    ids = get_ranked_ids(belief, 0, len(case["first"]), case.get("sort", "relevance"))
    assert set(ids) == set(case["first"])
    assert len(ids) <= belief.match_set.group_count <= len(ids) + 2


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        ("scarves", {"p053"}),
        ("mice", {"p056"}),
        ("watches", {"p058"}),
        ("Handtücher", {"p060"}),
        ("caps", {"p064"}),
        ("cape", {"p063", "p065"}),
        ("pines", {"p073"}),
        ("back pack", {"p013"}),
        ("Stiefel", {"p079"}),
        ("Bürste", {"p087"}),
        ("Kaese", {"p086"}),
        ("gruene kerze", {"p093"}),
        ("lakala", {"p090"}),
        ("ipek", {"p098"}),
        ("保温杯", {"p102"}),
        ("鞋", {"p101"}),
        ("手机壳", {"p107"}),
        ("ผ้าใบ", {"p106"}),
        ("ابريق", {"p109"}),
        ("arancia", {"p131"}),
        ("gray beanie", {"p207"}),
        ("card 64 gb", {"p020"}),
        ("drill 12 volts", {"p028"}),
        ("KR323014", {"p045"}),
        ("41234567020", {"p049"}),
        ("usb-a hub", {"p189", "p190"}),
        ("asdfghjkl", set()),
        ("QF-99999", set()),
        ("+++", set()),
    ],
)
def test_match_set(search, text, expected_ids):
    assert get_match_ids(search(text)) == expected_ids


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1,50 Litres", "1.5l"),
        ('½"', "1/2 inch"),
        ("1,000 W", "1000 watts"),
        ("30×40", "30 x 40"),
        ("hoodies", "hoodie"),
        ("grey dresses", "gray dress"),
        ("knives", "knife"),
    ],
)
def test_spellings_have_the_same_normalized_terms(first, second):
    assert list(map(normalize_term, analyze(first))) == list(map(normalize_term, analyze(second)))
