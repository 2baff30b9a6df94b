import pytest

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Offer, Segment
from shopsearch.core.text.parser import ParsedQuery, QueryParser
from shopsearch.core.text.refinement import apply_refinements, resolve_replacements
from shopsearch.core.text.variants import select_named_variants
from shopsearch.core.text.vocabulary import CatalogVocabulary, ProductNames

# ID (group, then variant), title, price and facets.
PRODUCTS = [
    ("a-1", "Quilted anorak", 25, {"color": "Red", "size": "S"}),
    ("a-2", "Quilted anorak", 95, {"color": "Dark Grey", "size": "XL"}),
    ("b-1", "Loopback hoodie", 40, {"category": "Men > Hoodies", "size": "XL"}),
    ("c-1", "Loopback hoodie", 40, {"category": "Women > Hoodies", "material": "Cotton"}),
    ("d-1", "Track shorts", 20, {"category": "Men > Shorts", "material": "Cotton"}),
    ("e-1", "Moc boot", 200, {"category": "Boots > Ankle", "brand": "Red Wing Shoes"}),
    ("f-1", "Ankle strap sandal", 60, {"category": "Sandals > Heel"}),
    ("g-1", "Trail runner", 80, {"size": "10.5"}),
    ("h-1", "Pegasus 40", 90, {"size": "39"}),
    ("h-2", "Pegasus 40", 90, {"size": "40"}),
    ("i-1", "Over 50 multivitamin", 12, {}),
    ("j-1", "No Pull dog harness", 25, {}),
    ("k-1", "Match basketball size 7", 25, {}),
    ("l-1", "Polo - Size S", 25, {"size": "S"}),
    ("m-1", "Gift card $50", 50, {}),
    ("n-1", "Yoga sports bra", 30, {"category": "Women > Bras & Tanks"}),
    ("o-1", "Yoga tank", 30, {"category": "Women > Bras & Tanks"}),
]


@pytest.fixture(scope="module")
def documents():
    return {
        id: Document(
            id=id,
            group_key=id[0],
            title=title,
            facets={name: [value] for name, value in facets.items()},
            offers={"": Offer(price, True)},
        )
        for id, title, price, facets in PRODUCTS
    }


@pytest.fixture(scope="module")
def filtered_set(documents):
    return filter_products(Catalog(Segment.build(list(documents.values()), "e")))


@pytest.fixture(scope="module")
def parse_queries(documents, filtered_set):
    def load_names(ids):
        return [ProductNames(documents[id].title, documents[id].facets) for id in ids]

    vocabulary = CatalogVocabulary(filtered_set, load_names)
    parser = QueryParser(filtered_set.catalog.get_facet_values())

    def parse_queries(*texts):
        queries = []
        for text in texts:
            query = parser.parse_query(text, {}, vocabulary=vocabulary)
            queries.append(
                resolve_replacements(text, query, apply_refinements(queries), vocabulary)
            )
        return apply_refinements(queries)

    return parse_queries


@pytest.mark.parametrize(
    "text",
    [
        *("over 50 multivitamin", "multivitamins over 50", "no pull harness", "no pull"),
        *("basketball size 7", "pegasus 40", "gift card $50", "harness 40", "xl harness"),
    ],
)
def test_product_name_remains_text(parse_queries, text):
    assert parse_queries(text) == [ParsedQuery(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hoodie over 50", ParsedQuery("hoodie", min_price=50)),
        ("over 50", ParsedQuery(min_price=50)),
        ("boots no pull", ParsedQuery("boots", ["pull"])),
        ("polo size S", ParsedQuery("polo", facets={"size": ["S"]})),
        ("xl hoodie", ParsedQuery("hoodie", facets={"size": ["XL"]})),
        ("runner 10.5 under 90", ParsedQuery("runner", facets={"size": ["10.5"]}, max_price=90)),
        ("xl", ParsedQuery(facets={"size": ["XL"]})),
    ],
)
def test_clause_outside_a_product_name_is_a_filter(parse_queries, text, expected):
    assert parse_queries(text) == [expected]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["red hoodie", "actually green"], ["green hoodie", "green"]),
        (["red hoodie", "make it green", "blue"], ["blue hoodie", "blue"]),
        (["Dark brown tanned boots", "in red"], ["red tanned boots", "red"]),
        (["schwarze Stiefel", "lieber blau"], ["blau Stiefel", "blau"]),
        (["red hoodie", "green hoodie"], ["green hoodie"]),
        (["red hoodie", "any colour"], ["hoodie"]),
        (["grey hoodie", "not gray"], ["hoodie", "-gray"]),
        (["black boots", "with white laces"], ["black boots", "white laces"]),
        (["red wing boots", "in black"], ["red wing boots", "black"]),
        (["red wing boots", "white sandals"], ["white sandals"]),
        (["hoodie", "show me shorts instead"], ["shorts"]),
        (["black men's cotton hoodie", "shorts"], ["black men's cotton", "shorts"]),
        (["mens hoodie", "womens"], ["hoodie", "womens"]),
        (["black ankle boots", "sandals"], ["black", "sandals"]),
        (["sports bra", "tank"], ["tank"]),
        (["boots", "ankle"], ["boots", "ankle"]),
        (["boots", "high heel"], ["boots", "high heel"]),
        (["anorak", "polo instead"], ["polo"]),
        (["anorak with a zip", "no zips"], ["anorak", "-zips"]),
        (["anorak no hood", "with a hood"], ["anorak", "hood"]),
    ],
)
def test_later_query_replaces_what_it_contradicts(parse_queries, texts, expected):
    phrases = [
        phrase
        for query in parse_queries(*texts)
        for phrase in [query.text, *(f"-{term}" for term in query.negated_terms)]
    ]
    assert list(filter(None, phrases)) == expected


@pytest.mark.parametrize(
    ("text", "fixed_ids", "keeps_price", "expected"),
    [
        ("gray anorak", (), False, "a-2"),
        ("grauer Anorak", (), False, "a-2"),
        ("red anorak", (), False, "a-1"),
        ("blue anorak", (), False, "a-1"),
        ("gray anorak", ("a-1",), False, "a-1"),
        ("gray anorak", (), True, "a-1"),
    ],
)
def test_named_color_selects_the_variant(filtered_set, text, fixed_ids, keeps_price, expected):
    ids = select_named_variants(filtered_set, ["a-1"], text, fixed_ids, keeps_price=keeps_price)
    assert ids == [expected]
