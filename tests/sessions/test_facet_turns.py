import pytest

from catalog.models import Product
from shopsearch.scheduler.commands import request_update
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.api_client import API_ROOT, ApiClient, parse_error

CATEGORIES = ["Boots", "Heels", "Sandals", "Sneakers"]


def get_facet_prompt(api_client):
    return api_client.get_json(f"{api_client.url}prompt/", kind="facet")


def test_first_prompt_offers_facet_values_with_a_typical_image(api_client):
    prompt = api_client.state["prompt"]
    values = [option["value"] for option in prompt["options"]]
    assert prompt["kind"] == "facet"
    assert 2 <= len(set(values)) == len(values) <= 12
    assert set(values) <= {entry["value"] for entry in api_client.state["facets"][prompt["facet"]]}
    assert api_client.client.get(prompt["options"][0]["image"]).status_code == 200


def test_answer_reorders_without_filtering_and_undo_restores(api_client, get_result_shoes):
    before = api_client.state
    state = api_client.add_turn("facet", facet="category", value="Boots", among=CATEGORIES)
    assert {shoe.category for shoe in get_result_shoes(state, 8)} == {"Boots"}
    assert (state["count"], list(api_client.chip_ids)) == (before["count"], ["Boots"])
    assert get_facet_prompt(api_client)["facet"] != "category"
    why = api_client.get_json(f"{api_client.url}why/", product=api_client.result_ids[0])
    assert [reason["kind"] for reason in why["reasons"]] == ["facet"]
    assert api_client.undo_turn()["results"] == before["results"]


def test_none_of_these_ranks_the_other_values_first(api_client, get_result_shoes):
    state = api_client.add_turn("facet", facet="category", value=None, among=CATEGORIES)
    assert not {shoe.category for shoe in get_result_shoes(state, 6)} & set(CATEGORIES)


def test_skipped_typed_and_filtered_facets_are_not_asked(api_client):
    skipped = api_client.state["prompt"]["facet"]
    api_client.add_turn("skip")
    api_client.add_text("black")
    api_client.add_turn("filter", facets={"material": ["Leather", "Suede"]})
    assert get_facet_prompt(api_client)["facet"] not in (skipped, "color", "material")


@pytest.mark.parametrize(
    ("fields", "expected_field"),
    [
        ({"facet": "cost", "value": "Boots", "among": CATEGORIES}, "facet"),
        ({"facet": "category", "value": "Flats", "among": CATEGORIES}, "value"),
        ({"facet": "category", "value": "Hats", "among": ["Hats"]}, "among"),
        ({"facet": "category", "value": None, "among": []}, "among"),
    ],
)
def test_invalid_answer_names_its_field(api_client, fields, expected_field):
    assert parse_error(api_client.post_turn("facet", **fields)) == (
        400,
        "invalid",
        [expected_field],
    )


def test_value_of_hidden_products_is_never_an_option(api_client, capture_on_commit):
    prompt = get_facet_prompt(api_client)
    name, value = prompt["facet"], prompt["options"][0]["value"]
    with capture_on_commit():
        for product in Product.objects.all():
            if value in product.facets[name]:
                product.delete()
    prompt = get_facet_prompt(api_client)
    assert (name, value) not in [(prompt["facet"], option["value"]) for option in prompt["options"]]


def test_color_is_derived_from_images_if_the_shop_has_no_color_facet(shop, get_result_shoes):
    products = list(Product.objects.all())
    for product in products:
        del product.facets["color"]
    Product.objects.bulk_update(products, ["facets"])
    request_update(shop)
    run_pending_jobs(shop)
    api_client = ApiClient()
    values = [entry["value"] for entry in api_client.start_session()["facets"]["color"]]
    state = api_client.add_turn("facet", facet="color", value="red", among=values)
    assert {shoe.color for shoe in get_result_shoes(state, 3)} <= {"red", "burgundy"}
    state = api_client.get_json(f"{API_ROOT}search/", facet="color:blue")
    assert {shoe.color for shoe in get_result_shoes(state)} <= {"blue", "navy", "teal"}
    assert state["count"] >= 3


def test_exact_product_code_settles_the_search(api_client, shoes):
    state = api_client.add_text(shoes[0].product_id)
    assert (state["prompt"], api_client.result_ids[0]) == (None, shoes[0].product_id)
    assert api_client.get_json(f"{api_client.url}prompt/", kind="pick")["kind"] == "pick"
