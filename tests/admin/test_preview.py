import pytest

from catalog.models import Photo, Product
from shopsearch.models import IndexState, Rule, Session, Synonym
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.api_client import ApiClient
from tests.support.users import ADMIN_ROOT


@pytest.fixture
def explain_product(shop, admin_client):
    def get_explanation(product, query="", **params):
        response = admin_client.get(
            f"{ADMIN_ROOT}preview/", {"q": query, "product": product, **params}
        )
        return response.context["explanation"]

    return get_explanation


def test_rank_matches_api_results_including_pins(shop, explain_product):
    api_client = ApiClient()
    api_client.start_session(text="boots")
    last_id = api_client.get_all_results()[-1]["id"]
    Rule.objects.create(index=shop.name, action="pin", query="boots", product=last_id)
    result_ids = [product["id"] for product in api_client.get_all_results()]
    for rank in (1, 2, 10, len(result_ids)):
        assert explain_product(result_ids[rank - 1], "boots")["position"] == (
            rank,
            result_ids[rank - 1],
            rank == 1,
        )
    assert Session.objects.count() == 1


def test_score_components_include_keywords_and_rules(shop, shoes, explain_product):
    shoe = shoes[0]
    Rule.objects.create(index=shop.name, action="bury", product=shoe.product_id, strength=2)
    Synonym.objects.create(index=shop.name, words=f"house, {shoe.brand}")
    explanation = explain_product(shoe.product_id, "house kettle")
    semantic_score, keyword_score, rule_score = (
        values[0] for _, values in explanation["score_components"]
    )
    assert keyword_score > 0
    assert rule_score == -2
    assert explanation["total_scores"][0] == pytest.approx(semantic_score + keyword_score - 2)
    synonym_match, unmatched_term = explanation["term_matches"]
    assert (synonym_match.synonym, "filters" in synonym_match.field_labels) == (
        shoe.brand.lower(),
        True,
    )
    assert unmatched_term.field_labels == []


def test_explanation_names_the_variant_that_represents_the_group(explain_product):
    top_result = ApiClient().start_session(text="boots")["results"][0]
    variant = (
        Product.objects.filter(group=top_result["group"]).exclude(id=top_result["id"]).latest("id")
    )
    explanation = explain_product(variant.id, "boots")
    assert (explanation["exclusion"], explanation["shown_variant"].id) == (None, top_result["id"])


def test_private_product_is_excluded_by_queryset(shoes, explain_product):
    Product.objects.filter(group=shoes[0].group).update(is_public=False)
    explanation = explain_product(shoes[0].product_id)
    assert (explanation["exclusion"].code, explanation["shown_variant"]) == (
        "not_in_queryset",
        None,
    )


def test_new_product_is_unscanned_then_pending_then_ranked(shop, explain_product):
    (product,) = Product.objects.bulk_create([Product(id="new", group="new", title="Wader")])
    assert explain_product("new")["exclusion"].code == "not_scanned"
    Photo.objects.create(product=product, image="photos/lost.png")
    assert explain_product("new")["exclusion"].code == "pending"
    run_pending_jobs(shop)
    explanation = explain_product("new", "wader")
    assert (explanation["exclusion"], explanation["position"].rank) == (None, 1)
    assert "photos/lost.png could not be read" in explanation["warnings"][0]


def test_indexing_error_is_reported(shop, explain_product, monkeypatch):
    Product.objects.create(id="new", title="Wader")
    monkeypatch.setattr(shop, "get_text", lambda product: 1 / 0)
    run_pending_jobs(shop)
    assert "ZeroDivisionError" in explain_product("new")["exclusion"].message


def test_out_of_scope_product_is_excluded(shop, shoes, explain_product, monkeypatch):
    product_id = shoes[0].product_id
    monkeypatch.setattr(shop, "get_scopes", lambda: ["", "trade"])
    monkeypatch.setattr(
        shop,
        "get_scope_queryset",
        lambda scope: shop.get_queryset().exclude(id=scope and product_id),
    )
    assert explain_product(product_id)["exclusion"] is None
    assert explain_product(product_id, scope="trade")["exclusion"].code == "out_of_scope"


def test_hide_rule_is_reported(shop, shoes, explain_product):
    product_id = shoes[0].product_id
    rule = Rule.objects.create(index=shop.name, action="hide", product=product_id, query="boots")
    explanation = explain_product(product_id, "boots")
    assert (explanation["exclusion"].code, explanation["rules"]) == ("hidden", [rule])
    assert explain_product(product_id, "sandals")["exclusion"] is None


def test_only_failed_filters_are_reported(explain_product):
    product = Product.objects.filter(price__gt=60, stock__gt=0, id__endswith="-39").earliest("id")
    message = explain_product(product.id, "size 39 under 60")["exclusion"].message
    assert "Up to" in message
    assert "Size" not in message
    sold_out_product = Product.objects.filter(stock=0).earliest("id")
    assert explain_product(sold_out_product.id, "under 5000")["exclusion"].code == "sold_out"


def test_invalid_input_and_missing_snapshot_show_errors(shop, admin_client):
    url = f"{ADMIN_ROOT}preview/"
    for query in [{"product": "nope"}, {"q": "a" * 501}, {"q": "a\0"}, {"index": "nope"}]:
        assert "errornote" in admin_client.get(url, query).text
    assert "errornote" not in admin_client.get(url, {"q": "?!"}).text
    IndexState.objects.all().delete()
    assert "Search is not available" in admin_client.get(url, {"q": "boots"}).text
