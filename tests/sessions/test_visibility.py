import json

import pytest
from django.contrib.auth.models import User

import shopsearch
from catalog.models import Product
from shopsearch.models import Rule
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.api_client import API_ROOT, ApiClient, parse_error


def hide_by_update(shop, products):
    products.update(is_public=False)


def hide_by_save(shop, products):
    for product in products:
        product.is_public = False
        product.save()
    run_pending_jobs(shop)


def hide_by_rule(shop, products):
    for product in {product.group: product for product in products}.values():
        Rule.objects.create(index=shop.name, product=product.pk, action="hide", all_variants=True)


@pytest.mark.parametrize("hide", [hide_by_update, hide_by_save, hide_by_rule])
def test_hidden_brand_is_absent_from_all_responses(shop, api_client, hide, capture_on_commit):
    api_client.add_text("pump")
    brand = Product.objects.filter(title__startswith="Halvora")
    ids, groups = [p.pk for p in brand], {p.group for p in brand}
    api_client.add_turn("like", product=ids[0])
    api_client.add_turn("pick", product=ids[0], among=[ids[0], *api_client.result_ids[5:9]])
    count = api_client.total_count
    with capture_on_commit():
        hide(shop, brand)

    state = api_client.reload_state()
    assert (len(state["results"]), api_client.total_count) == (24, count - len(groups))
    all_results = api_client.get_all_results(limit=10)
    assert len({p["group"] for p in all_results}) == len(all_results) == api_client.total_count
    responses = [
        *(state, all_results),
        *(
            api_client.get_json(f"{api_client.url}prompt/", kind=kind)
            for kind in ("pick", "question")
        ),
        *(api_client.get_json(f"{API_ROOT}suggestions/", q=q) for q in ("hal", "halvorx")),
        api_client.get_json(f"{API_ROOT}search/", q="halvorx"),
    ]
    assert "halvora" not in json.dumps(responses).lower()
    assert not [group for group in groups if group in json.dumps(responses)]

    hidden, unknown = (api_client.post_turn("like", product=id) for id in (ids[0], "unknown"))
    assert parse_error(hidden) == (400, "invalid", ["product"])
    assert hidden.json() == unknown.json()
    for url in (f"{API_ROOT}similar/", f"{api_client.url}why/"):
        assert api_client.client.get(url, {"product": ids[0]}).json() == unknown.json()


def test_hidden_product_is_excluded_from_counts_before_indexing(api_client):
    last_group = api_client.get_all_results()[-1]["group"]
    for product in Product.objects.filter(group=last_group):
        product.is_public = False
        product.save()
    count = api_client.state["count"]
    state = api_client.reload_state()
    assert state["count"] == sum(brand["count"] for brand in state["facets"]["brand"]) == count - 1


def test_terms_and_size_of_a_hidden_variant_are_not_leaked(shop, api_client):
    variant = Product.objects.get(pk=api_client.result_ids[0])
    shared_term = variant.title.split()[0].lower()
    variant.title += " Prototype"
    variant.facets["size"] = ["55 staff only"]
    variant.save()
    run_pending_jobs(shop)

    def get_exposed_terms():
        suggestions = [
            api_client.get_json(f"{API_ROOT}suggestions/", q=q)["suggestions"]
            for q in ("protot", "staf")
        ]
        facets = api_client.start_session(text="size 55")["filter"]["facets"]
        return [len(texts) for texts in suggestions], facets

    assert get_exposed_terms() == ([1, 1], {"size": ["55 staff only"]})
    Rule.objects.create(index=shop.name, product=variant.pk, action="hide", all_variants=False)
    assert get_exposed_terms() == ([0, 0], {"size": ["55"]})
    response = api_client.get_json(f"{API_ROOT}suggestions/", q=shared_term)
    assert {"text": shared_term} in response["suggestions"]


def test_ranking_is_retried_when_most_products_are_unavailable(api_client):
    remaining_id = api_client.get_all_results()[-1]["id"]
    Product.objects.exclude(pk=remaining_id).update(is_public=False)
    assert api_client.reload_state()["count"] == 1
    assert api_client.result_ids == [remaining_id]


@pytest.fixture
def trade_client(shop, monkeypatch):
    """A client in the "trade" scope, which alone includes boots and has half prices."""

    def get_scope_queryset(scope):
        products = shop.get_queryset()
        return products if scope else products.exclude(title__contains="boot")

    def get_scope(request):
        return "trade" if request.user.is_authenticated else ""

    monkeypatch.setattr(shop, "get_scopes", lambda: ["", "trade"])
    monkeypatch.setattr(shop, "get_scope", get_scope)
    monkeypatch.setattr(shop, "get_scope_queryset", get_scope_queryset)
    monkeypatch.setattr(shop, "get_scope_price", lambda p, scope: p.price / (2 if scope else 1))
    shopsearch.changed(Product, Product.objects.values_list("pk", flat=True))
    run_pending_jobs(shop)
    client = ApiClient()
    client.client.force_login(User.objects.create(username="trade"))
    return client


def test_scopes_are_isolated(trade_client, shoes):
    public_client = ApiClient()
    public_client.start_session(text="ankle boot")
    trade_client.start_session(text="ankle boot")
    boot = trade_client.state["results"][0]
    assert "boot" in boot["title"]
    assert float(boot["price"]["amount"]) * 2 == Product.objects.get(pk=boot["id"]).price
    assert not [
        product for product in public_client.get_all_results() if "boot" in product["title"]
    ]
    assert public_client.get_json(f"{API_ROOT}suggestions/", q="chels")["suggestions"] == []
    assert trade_client.get_json(f"{API_ROOT}suggestions/", q="chels")["suggestions"] == [
        {"text": "chelsea"}
    ]
    assert parse_error(public_client.post_turn("like", product=boot["id"])) == (
        400,
        "invalid",
        ["product"],
    )

    image_url = trade_client.add_turn("photo", image=shoes[0].png)["turns"][-1]["image"]
    for url in (trade_client.url, f"{API_ROOT}shares/{trade_client.state['share']}/", image_url):
        assert trade_client.client.get(url).status_code == 200
        assert public_client.client.get(url).status_code == 404
    copy = public_client.client.post(f"{API_ROOT}sessions/", {"from": trade_client.state["share"]})
    assert parse_error(copy) == (400, "invalid", ["from"])


def get_leaked_responses(api_client, word="prototype", prefix=""):
    """Return the responses to a typo and a prefix of `word` that contain `word`."""
    typo = prefix + word[:-1] + "x"
    responses = [
        api_client.get_json(f"{API_ROOT}suggestions/", q=q) for q in (typo, prefix + word[:5])
    ]
    responses.append(api_client.get_json(f"{API_ROOT}search/", q=typo))
    return [response for response in responses if word in json.dumps(response).lower()]


@pytest.fixture
def variant(shop, api_client):
    """One size of a shoe, whose title has a word that the other sizes lack."""
    variant = Product.objects.get(pk=api_client.result_ids[0])
    variant.title += " Prototype"
    variant.facets["size"] = ["55 staff only"]
    variant.save()
    run_pending_jobs(shop)
    return variant


@pytest.mark.parametrize("cause", ["scope", "queryset", "rule"])
def test_a_hidden_variants_word_is_never_returned(shop, api_client, variant, cause, monkeypatch):
    assert len(get_leaked_responses(api_client)) == 3
    assert api_client.add_text("prototypx")["turns"][0]["corrected"] == "prototype"
    if cause == "scope":
        queryset = shop.get_queryset().exclude(pk=variant.pk)
        monkeypatch.setattr(shop, "get_scope_queryset", lambda scope: queryset.all())
        shopsearch.changed(Product, [variant.pk])
        run_pending_jobs(shop)
    elif cause == "queryset":
        hide_by_update(shop, Product.objects.filter(pk=variant.pk))
    else:
        Rule.objects.create(index=shop.name, product=variant.pk, action="hide", all_variants=False)

    assert get_leaked_responses(api_client) == []
    state = api_client.reload_state()
    assert (state["turns"][0]["corrected"], list(api_client.chip_ids)) == (None, ["prototypx"])
    api_client.start_session(text="size 55")
    assert list(api_client.chip_ids) == ["Size: 55"]


def test_a_word_shared_with_a_visible_variant_is_still_returned(shop, api_client, variant):
    sibling = Product.objects.filter(group=variant.group).exclude(pk=variant.pk).first()
    hide_by_update(shop, Product.objects.filter(pk=sibling.pk))
    assert len(get_leaked_responses(api_client)) == 3


@pytest.mark.parametrize(("query", "prefix"), [("prototype", ""), ("boots", "bootz ")])
def test_product_hidden_by_a_query_rule_contributes_no_terms(
    shop, api_client, variant, query, prefix
):
    Rule.objects.create(
        index=shop.name, product=variant.pk, action="hide", query=query, match="contains"
    )
    assert get_leaked_responses(api_client, prefix=prefix) == []
    api_client.add_text(f"{query} size 55")
    assert "Size: 55" in api_client.chip_ids
    assert api_client.add_text("prototypx")["turns"][-1]["corrected"] is None


@pytest.mark.parametrize("hide", [hide_by_update, hide_by_rule])
def test_pick_ignores_hidden_options(shop, api_client, hide):
    among = api_client.result_ids[:12]
    hide(shop, Product.objects.filter(pk=among[5]))
    for product in (among[0], None):
        turn = api_client.add_turn("pick", product=product, among=among)["turns"][-1]
        assert (turn["product"], turn["among"]) == (product, among[:5] + among[6:])
    response = api_client.post_turn("pick", product=among[5], among=among)
    assert parse_error(response) == (400, "invalid", ["product"])
