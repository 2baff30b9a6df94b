import random
from dataclasses import asdict

import pytest

from shopsearch.core.text.parser import ParsedQuery, QueryParser

FACETS = {"Size": ["38", "39", "39.5", "40", "41", "M", "XL"], "brand": ["Not Rated"]}
ATTRIBUTE_LABELS = {"pointy": ("spitzer", "weniger spitz"), "high at the heel": ("more", "less")}


def parse_query(text, facets=FACETS, **options):
    parsed = QueryParser(facets).parse_query(text, ATTRIBUTE_LABELS, **options)
    return {name: value for name, value in asdict(parsed).items() if value}


@pytest.mark.parametrize(
    ("text", "free_text", "sizes", "low", "high"),
    [
        ("black ankle boots, size 39, under 120", "black ankle boots", ["39"], None, 120),
        ("schwarze Stiefel in Größe 39,5 bis 120 €", "schwarze Stiefel", ["39.5"], None, 120),
        ("Sneaker Gr. 40 ab 49,90", "Sneaker", ["40"], 49.9, None),
        ("size 38-40", None, ["38", "39", "39.5", "40"], None, None),
        ("size 39, 40 or 41", None, ["39", "40", "41"], None, None),
        ("EU 39 ½ loafers", "loafers", ["39.5"], None, None),
        ("t-shirt in size medium", "t-shirt", ["M"], None, None),
        ("size 55", None, ["55"], None, None),
        ("50-80 € sneakers", "sneakers", None, 50, 80),
        ("between $80 and $50", None, None, 50, 80),
        ("no more than $1,299.50", None, None, None, 1299.5),
        ("unter 1.299,00 €", None, None, None, 1299),
        ("pumps around 100 euros", "pumps", None, 80, 120),
        ("Stiefel ab50€", "Stiefel", None, 50, None),
        ("hoodie $50", "hoodie", None, None, 50),
        ("vitamin a under 20", "vitamin a", None, None, 20),
        ("not under 40", None, None, 40, None),
        ("veste moins de 80 euros taille M", "veste", ["M"], None, 80),
        ("sac a partir de 1 500 €", "sac", None, 1500, None),
        ("pantalones menos de 30", "pantalones", None, None, 30),
        ("scarpe sotto i 60", "scarpe", None, None, 60),
        ("schoenen vanaf € 45,-", "schoenen", None, 45, None),
        ("boots < 90", "boots", None, None, 90),
    ],
)
def test_sizes_and_prices_become_filters(text, free_text, sizes, low, high):
    expected = {"text": free_text, "facets": sizes and {"Size": sizes}}
    expected |= {"min_price": low, "max_price": high}
    assert parse_query(text) == {name: value for name, value in expected.items() if value}


@pytest.mark.parametrize(
    "text",
    [
        *("air max 90", "heels under 3 inches", "over the knee boots", "under armour"),
        *("jouet moins de 3 ans", "cable hasta 5 metros", "ear defenders up to 110 dB"),
        *("101182-381", "not rated sandals", "no show socks", "Chanel No 5", "plus size dress"),
        *(
            "Schuhe zu Jeans",
            "boots in red",
            "non slip socks",
            "fur boots",
            "sizes",
            "赤い靴",
            "nike AB1234-001",
        ),
    ],
)
def test_text_that_resembles_a_filter_remains_text(text):
    assert parse_query(text) == {"text": text}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("less pointy", {"comparisons": {"pointy": "less"}}),
        ("a bit pointier", {"comparisons": {"pointy": "more"}}),
        ("weniger spitz", {"comparisons": {"pointy": "less"}}),
        ("nicht so spitz", {"comparisons": {"pointy": "less"}}),
        (
            "lower heel and cheaper",
            {"comparisons": {"high at the heel": "less"}, "requests_cheaper": True},
        ),
        ("no laces", {"negated_terms": ["laces"]}),
        ("less shiny", {"negated_terms": ["shiny"]}),
        ("Stiefel ohne Absatz", {"text": "Stiefel", "negated_terms": ["Absatz"]}),
        ("not red boots", {"text": "boots", "negated_terms": ["red"]}),
        (
            "boots without laces or buckles",
            {"text": "boots", "negated_terms": ["laces", "buckles"]},
        ),
        ("no, without a zip", {"negated_terms": ["zip"]}),
        ("has no fur lining on the toe", {"negated_terms": ["fur lining"]}),
        ("doesn't have a logo", {"negated_terms": ["logo"]}),
        ("with a hood", {"text": "hood"}),
        ("boots instead of sandals", {"text": "boots", "negated_terms": ["sandals"]}),
        ("any price", {"clears_price": True}),
        ("Größe egal", {"cleared_facets": ["Size"]}),
        ("start over, boots", {"text": "boots", "restarts": True}),
        ("reset button", {"text": "reset button"}),
        ("like this, but pointier", {"comparisons": {"pointy": "more"}, "requests_similar": True}),
        ("red", {"text": "red", "replaces_color": True}),
        ("actually green", {"text": "green", "replaces_color": True}),
        ("plutôt en vert", {"text": "vert", "replaces_color": True}),
        ("in red", {"text": "red", "replaces_color": True}),
        ("same but in dark blue please", {"text": "dark blue", "replaces_color": True}),
        ("lieber in Blau", {"text": "Blau", "replaces_color": True}),
    ],
)
def test_refinements_are_parsed(text, expected):
    assert parse_query(text) == expected


def test_no_filter_is_parsed_without_size_facets_or_prices():
    assert parse_query("size 39 under 120", {}, has_prices=False) == {"text": "size 39 under 120"}


def test_size_matches_only_its_size_system():
    facets = {"size": ["UK 6", "US 6", "EU 39"]}
    assert parse_query("size UK 6", facets) == {"facets": {"size": ["UK 6"]}}


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("XXL", ["2XL"]),
        ("xx-large", ["2XL"]),
        ("XL", ["X-Large"]),
        ("extra large", ["X-Large"]),
        ("L", ["Large"]),
        ("32x34", ["W32 L34"]),
        ("32/34", ["W32 L34"]),
        ("W34 L32", ["34x32"]),
        ("32", ["W32 L34"]),
        ("34c", ["34C"]),
        ("34 B", ["34B"]),
        ("42⅔", ["42 2/3"]),
        ("42", ["42"]),
        ("10 1/2", ["10.5 M"]),
    ],
)
def test_size_matches_however_it_is_written(size, expected):
    sizes = ["Large", "X-Large", "2XL", "W32 L34", "34x32", "34B", "34C", "42", "42 2/3", "10.5 M"]
    assert parse_query(f"size {size}", {"size": sizes}) == {"facets": {"size": expected}}


@pytest.mark.parametrize(
    "text",
    [
        "jacket without a hood, size M, from 50 to 80 US dollars",
        "Jacke ohne Kapuze in Größe M zwischen 50 und 80 Euro",
        "veste sans capuche en taille M de 50 à 80 euros",
        "chaqueta sin capucha talla M entre 50 y 80 €",
        "giacca senza cappuccio taglia M tra i 50 e gli 80 euro",
        "jas zonder capuchon maat M tussen de 50 en 80 euro",
    ],
)
def test_each_language_has_prices_sizes_and_negation(text):
    parsed = parse_query(text)
    (negated_term,) = parsed.pop("negated_terms")
    assert negated_term in {"hood", "Kapuze", "capuche", "capucha", "cappuccio", "capuchon"}
    expected = {"text": text.split()[0], "facets": {"Size": ["M"]}}
    assert parsed == expected | {"min_price": 50, "max_price": 80}


def test_comparison_prefers_the_more_specific_attribute():
    labels = {"long": ("longer", "shorter"), "long-sleeved": ("longer-sleeved", "shorter-sleeved")}
    parser = QueryParser({})
    assert parser.parse_query("longer sleeves", labels).comparisons == {"long-sleeved": "more"}
    assert parser.parse_query("has shorter sleeves and is longer", labels) == ParsedQuery(
        comparisons={"long-sleeved": "less", "long": "more"}
    )


def test_random_text_gives_a_valid_price_range():
    vocabulary = r"size under over no less in red 39 1,5 € - , or and bis ohne ½ ( \ ' ٣ ² İ 0 1/2"
    tokens = vocabulary.split()
    rng = random.Random(0)
    for _ in range(2000):
        text = rng.choice([" ", ""]).join(rng.choices(tokens, k=rng.randint(1, 12)))
        parsed = parse_query(text)
        assert 0 <= parsed.get("min_price", 0) <= parsed.get("max_price", float("inf")), text


def test_stored_json_keeps_the_released_keys():
    stored = {"words": "red", "unwanted": ["laces"], "recolours": True, "cheaper": False}
    stored |= {"comparisons": {}, "facets": {}, "min_price": None, "max_price": 90.0}
    parsed = ParsedQuery("red", ["laces"], replaces_color=True, max_price=90.0)
    assert parsed.to_json().items() >= stored.items()
    assert ParsedQuery.from_json(stored) == parsed
