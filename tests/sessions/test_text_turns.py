from statistics import mean

from catalog.models import Product
from shopsearch.models import Turn
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.api_client import API_ROOT


def test_parsed_filters_apply_to_a_single_in_stock_variant(api_client, get_result_shoes):
    state = api_client.add_text("black boots, size 39, under 200")
    assert state["filter"] == {"facets": {"size": ["39"]}, "min_price": None, "max_price": 200}
    assert list(api_client.chip_ids) == ["black boots", "Size: 39", "Up to $200.00"]
    expected_products = Product.objects.filter(id__endswith="-39", price__lte=200, stock__gt=0)
    products = api_client.get_all_results()
    assert {p["id"] for p in products} <= {product.pk for product in expected_products}
    assert {p["group"] for p in products} == {product.group for product in expected_products}
    assert get_result_shoes(state)[0].category == "Boots"


def test_product_code_is_not_parsed_as_a_filter(shop, api_client):
    ids_by_sku = dict(zip(["AB1234", "UK100", "OVER 20"], api_client.result_ids[5:8], strict=True))
    for sku, id in ids_by_sku.items():
        product = Product.objects.get(pk=id)
        product.sku = sku
        product.save()
    run_pending_jobs(shop)
    for sku, id in ids_by_sku.items():
        api_client.start_session(text=sku)
        assert (api_client.result_ids[:1], list(api_client.chip_ids)) == ([id], [sku])


def test_text_chip_and_parsed_filter_chips_are_removed_separately(api_client):
    api_client.add_text("boots size 39 under 200")
    api_client.remove_chip(api_client.chip_ids["boots"])
    assert list(api_client.chip_ids) == ["Size: 39", "Up to $200.00"]
    api_client.remove_chip(api_client.chip_ids["Size: 39"])
    assert list(api_client.chip_ids) == ["Up to $200.00"]
    api_client.undo_turn()
    assert list(api_client.chip_ids) == ["Size: 39", "Up to $200.00"]
    assert api_client.undo_turn()["chips"] == []


def test_parsed_filter_is_merged_and_a_filter_turn_replaces_it(api_client):
    api_client.add_turn("filter", facets={"category": ["Boots"]}, min_price=150)
    merged_filter = api_client.add_text("under 100")["filter"]
    assert merged_filter == {"facets": {"category": ["Boots"]}, "min_price": None, "max_price": 100}
    assert api_client.add_turn("filter", min_price=50)["filter"]["max_price"] is None


def test_empty_result_suggests_a_filter_to_remove(api_client):
    state = api_client.add_text("size 39 under 1")
    assert (state["count"], state["results"]) == (0, [])
    assert Turn.objects.get().has_no_match
    (relaxation,) = state["drop"]
    assert relaxation["label"] == "Up to $1.00"
    assert api_client.remove_chip(relaxation["chip"])["count"] == relaxation["count"] > 0
    (relaxation,) = api_client.add_text("size 99 under 1")["drop"]
    assert api_client.remove_chip(relaxation["chip"])["chips"] == []


def test_color_change_applies_until_it_is_undone(api_client, get_result_shoes):
    black_state = api_client.add_text("black boots")
    assert get_result_shoes(black_state)[0].color == "black"
    assert get_result_shoes(api_client.add_text("in red"))[0].color in ("red", "burgundy")
    assert list(api_client.chip_ids) == ["red boots", "red"]
    assert api_client.undo_turn() == black_state


def test_comparisons_and_negated_terms_change_the_ranking(api_client, get_result_shoes):
    def get_pointed_fraction(state):
        return mean(shoe.toe == "pointed" for shoe in get_result_shoes(state, 12))

    pointier_fraction = get_pointed_fraction(api_client.add_text("pointier"))
    api_client.undo_turn()
    assert get_pointed_fraction(api_client.add_text("less pointy")) < pointier_fraction
    api_client.undo_turn()
    assert "Boots" not in {
        shoe.category for shoe in get_result_shoes(api_client.add_text("no boots"), 12)
    }


def test_cheaper_is_relative_to_the_last_liked_product(api_client):
    expensive_product = api_client.get_all_results(sort="-price")[10]
    api_client.add_turn("like", product=expensive_product["id"])
    api_client.add_text("cheaper")
    assert max(float(p["price"]["amount"]) for p in api_client.get_all_results()) < float(
        expensive_product["price"]["amount"]
    )


def test_spelling_is_corrected_unless_exact_is_set(api_client, get_result_shoes):
    state = api_client.add_text("Halvorra")
    assert state["turns"][0]["corrected"] == "halvora"
    assert {shoe.brand for shoe in get_result_shoes(state, 3)} == {"Halvora"}
    assert api_client.add_turn("text", text="Halvorra", exact=True)["turns"][1]["corrected"] is None
    state = api_client.start_session(text="Stiefel")
    assert state["turns"][0]["corrected"] is None
    assert {shoe.category for shoe in get_result_shoes(state, 5)} == {"Boots"}


def test_query_with_no_match_is_reported_and_stored(api_client):
    assert not api_client.start_session(text="sandals")["nothing_close"]
    assert api_client.start_session(text="washing machine")["nothing_close"]
    assert [turn.query for turn in Turn.objects.filter(has_no_match=True)] == ["washing machine"]


def test_suggestions_complete_and_correct_the_text(api_client):
    def get_suggestions(q):
        return [
            suggestion["text"]
            for suggestion in api_client.get_json(f"{API_ROOT}suggestions/", q=q)["suggestions"]
        ]

    assert get_suggestions("red halv") == ["red halvora"]
    assert get_suggestions("halvorra")[0] == "halvora"
    assert get_suggestions("") == get_suggestions("zzzz") == []


def test_new_product_type_replaces_the_old_one_until_it_is_undone(api_client, get_result_shoes):
    boots_state = api_client.add_text("black boots")
    state = api_client.add_text("show me white sneakers instead")
    assert list(api_client.chip_ids) == ["white sneakers"]
    assert [turn["replaces"] for turn in state["turns"]] == [False, True]
    assert get_result_shoes(state)[0].category == "Sneakers"
    assert api_client.undo_turn() == boots_state


def test_filters_are_cleared_by_text(api_client):
    api_client.add_text("boots size 39 under 200")
    assert api_client.add_text("any price")["turns"][-1]["replaces"]
    assert list(api_client.chip_ids) == ["boots", "Size: 39"]
    api_client.add_text("any size")
    assert list(api_client.chip_ids) == ["boots"]


def test_start_over_deactivates_earlier_turns_until_it_is_undone(api_client):
    initial_ids = api_client.result_ids
    api_client.add_turn("like", product=initial_ids[3])
    state = api_client.add_text("boots under 200")
    assert api_client.add_text("start over")["chips"] == []
    assert api_client.result_ids == initial_ids
    assert api_client.undo_turn() == state
    api_client.add_text("start over, sandals")
    assert api_client.remove_chip(api_client.chip_ids["sandals"])["chips"] == []


def test_cheaper_excludes_the_price_of_the_first_result(api_client):
    first_price = float(api_client.add_text("sandals")["results"][0]["price"]["amount"])
    assert api_client.add_text("cheaper")["filter"]["max_price"] < first_price


def test_size_without_a_keyword_selects_the_variant(api_client):
    api_client.add_text("boots 39")
    assert list(api_client.chip_ids) == ["boots", "Size: 39"]
    assert all(id.endswith("-39") for id in api_client.result_ids)


def test_product_title_is_not_parsed_as_a_filter_unless_it_is_hidden(shop, api_client):
    products = Product.objects.filter(group=api_client.state["results"][9]["group"])
    for product in products:
        product.title = "Over 50 walker"
        product.save()
    run_pending_jobs(shop)
    state = api_client.start_session(text="over 50 walker")
    assert state["filter"]["min_price"] is None
    assert state["results"][0]["title"] == "Over 50 walker"
    products.delete()
    assert api_client.start_session(text="over 50 walker")["filter"]["min_price"] == 50


def test_like_this_but_keeps_the_product_type(api_client, get_result_shoes):
    def count_boots(state):
        return sum(shoe.category == "Boots" for shoe in get_result_shoes(state, 8))

    boot_id = api_client.add_text("boots")["results"][0]["id"]
    comparison = {"product": boot_id, "attribute": "pointy", "answer": "more"}
    api_client.start_session(prompts=["pick"])
    baseline_count = count_boots(api_client.add_turn("compare", **comparison, similar=False))
    api_client.undo_turn()
    assert count_boots(api_client.add_turn("compare", **comparison)) > baseline_count
    assert api_client.result_ids[0] != boot_id
    api_client.undo_turn()
    api_client.add_turn("view", product=boot_id)
    assert count_boots(api_client.add_text("like this, but pointier")) > baseline_count
    assert list(api_client.chip_ids) == ["like this, pointier"]


def test_color_change_ends_the_color_filter_and_facet_answer(api_client):
    api_client.add_turn("filter", facets={"color": ["Black"]})
    state = api_client.add_turn("facet", facet="color", value="Black", among=["Black", "Red"])
    api_client.add_text("actually green")
    assert list(api_client.chip_ids) == ["green"]
    assert api_client.undo_turn()["chips"] == state["chips"]
