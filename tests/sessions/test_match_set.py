import pytest

from catalog.models import Product
from shopsearch.models import Rule, Turn
from tests.support.api_client import API_ROOT


@pytest.fixture
def boot_groups(api_client):
    filtered = api_client.get_json(f"{API_ROOT}search/", facet="category:Boots", limit=100)
    return {product["group"] for product in filtered["results"]}


def get_price(product):
    return float(product["price"]["amount"])


@pytest.mark.parametrize("sort", ["relevance", "price", "-price"])
def test_paging_runs_through_the_matches_and_then_the_related_products(
    api_client, boot_groups, sort
):
    total_count = api_client.state["count"]
    state = api_client.add_text("boots")
    products = api_client.get_all_results(limit=5, sort=sort)

    count = len(boot_groups)
    assert (state["count"], state["related_count"]) == (count, total_count - count)
    assert len({product["group"] for product in products}) == len(products) == total_count
    assert {product["group"] for product in products[:count]} == boot_groups
    assert [p["match"] for p in products] == [True] * count + [False] * state["related_count"]
    if sort != "relevance":
        prices = list(map(get_price, products[:count]))
        assert prices == sorted(prices, reverse=sort == "-price")


def test_facets_and_price_range_are_of_the_matches(api_client, boot_groups):
    state = api_client.add_text("boots")
    prices = Product.objects.filter(group__in=boot_groups).values_list("price", flat=True)

    assert state["facets"]["category"] == [
        {"value": "Boots", "label": "Boots", "count": len(boot_groups)}
    ]
    assert state["price_range"]["min"] == float(min(prices))
    assert state["price_range"]["max"] == float(max(prices))


def test_every_product_matches_without_words(api_client):
    assert api_client.state["related_count"] == 0
    assert all(product["match"] for product in api_client.state["results"])


@pytest.mark.parametrize("text", ["gucci", "QF-99999", "asdfghjkl"])
def test_query_with_no_match_shows_related_products_and_is_recorded(api_client, text):
    state = api_client.add_text(text)

    assert (state["count"], state["nothing_close"], state["facets"]) == (0, True, {})
    assert {product["match"] for product in state["results"]} == {False}
    assert Turn.objects.get().has_no_match


def test_filter_that_excludes_every_match_can_be_dropped(api_client, boot_groups):
    api_client.add_text("boots")
    state = api_client.add_turn("filter", facets={"category": ["Sandals"]})

    assert state["count"] == 0 < state["related_count"]
    assert [drop["count"] for drop in state["drop"]] == [len(boot_groups)]


def test_later_feedback_lifts_a_related_product(api_client):
    count = api_client.add_text("boots")["count"]
    related = api_client.get_all_results()[count]
    for _ in range(3):
        state = api_client.add_turn(
            "pick", product=related["id"], among=[related["id"], *api_client.result_ids[:5]]
        )
        api_client.add_turn("like", product=related["id"])

    assert state["count"] == count
    assert related["group"] in [product["group"] for product in state["results"][:count]]


def test_only_a_match_is_said_to_match_the_words(api_client):
    count = api_client.add_text("boots")["count"]
    match, related = api_client.get_all_results()[count - 1 : count + 1]

    for product, expected_kinds in ((match, ["words"]), (related, [])):
        reasons = api_client.get_json(f"{api_client.url}why/", product=product["id"])["reasons"]
        assert [reason["kind"] for reason in reasons] == expected_kinds


def test_product_pinned_for_the_query_is_a_match(shop, api_client, boot_groups):
    product = Product.objects.exclude(group__in=boot_groups).first()
    Rule.objects.create(index=shop.name, action=Rule.Action.PIN, query="boot", product=product.pk)
    state = api_client.add_text("boots")

    assert state["count"] == len(boot_groups) + 1
    assert (state["results"][0]["id"], state["results"][0]["match"]) == (product.pk, True)


def test_facet_filter_ignores_case(api_client, boot_groups):
    state = api_client.get_json(f"{API_ROOT}search/", facet="category:bOOTS")
    assert state["count"] == len(boot_groups) > 0


def test_page_has_a_heading_between_the_matches_and_the_related_products(shop, client, boot_groups):
    matches, _related = client.get("/search/?q=boots").text.split("Related products")

    assert matches.count('class="ss-card"') == len(boot_groups)
    assert "Nothing in the shop matches that." in client.get("/search/?q=gucci").text
