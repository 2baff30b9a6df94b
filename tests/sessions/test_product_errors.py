"""Index methods that raise for one product, and database values that differ from the index."""

import pytest
from django.db.models import F
from django.urls import reverse

from catalog.models import Product
from shopsearch.scheduler.commands import request_update, retry_failures
from shopsearch.scheduler.dispatch import run_pending_jobs
from shopsearch.scheduler.status import get_counts, get_failures
from tests.support.api_client import API_ROOT


def patch_method_to_raise(monkeypatch, index, method_name, pk):
    method = getattr(index, method_name)

    def raise_for_product(product, *args):
        if product.pk == pk:
            raise LookupError("no slug")
        return method(product, *args)

    monkeypatch.setitem(vars(index), method_name, raise_for_product)


@pytest.mark.parametrize(
    ("method_name", "fallback"),
    [
        ("get_url", {"url": None}),
        ("get_title", {}),
        ("get_images", {"image": None}),
        ("get_price", {"price": None}),
        ("get_price_currency", {"price": None}),
        ("get_id", None),
    ],
)
def test_method_exception_uses_a_fallback_and_is_listed_in_the_status(
    shop, api_client, admin_client, monkeypatch, method_name, fallback
):
    first = api_client.state["results"][0]
    api_client.add_turn("like", product=first["id"])
    indexed_count = get_counts(shop).indexed
    with monkeypatch.context() as patch:
        patch_method_to_raise(patch, shop, method_name, first["id"])
        results = api_client.get_json(f"{API_ROOT}search/")["results"]
        api_client.reload_state()
        api_client.get_json(f"{API_ROOT}suggestions/", q=first["title"][:4])
        assert admin_client.get(reverse("shopsearch:search")).status_code == 200
        assert admin_client.get(first["image"]).status_code in (200, 404)
    assert len(results) == 24
    matches = [result for result in results if result["id"] == first["id"]]
    assert matches == ([] if fallback is None else [first | fallback])

    (failure,) = get_failures(shop, 10)
    assert (failure.key, failure.title) == (first["id"], first["title"])
    assert "no slug" in failure.reason
    assert (get_counts(shop).failed, get_counts(shop).indexed) == (1, indexed_count)
    assert "no slug" in admin_client.get(reverse("admin:shopsearch_indexstate_changelist")).text


@pytest.mark.parametrize("recheck", [retry_failures, request_update])
def test_the_failure_is_listed_until_the_method_is_fixed(shop, api_client, monkeypatch, recheck):
    def count_failures_after_recheck():
        recheck(shop)
        run_pending_jobs(shop)
        return get_counts(shop).failed

    with monkeypatch.context() as patch:
        patch_method_to_raise(patch, shop, "get_url", api_client.result_ids[0])
        api_client.reload_state()
        assert count_failures_after_recheck() == 1
    assert count_failures_after_recheck() == 0


@pytest.mark.parametrize("update", [{"price": F("price") + 5000}, {"price": 0}, {"stock": 0}])
def test_no_shown_product_fails_the_filter_after_an_unreported_update(api_client, update):
    query = {"min_price": 1, "max_price": 1000, "sort": "price", "prompts": "pick"}
    state = api_client.get_json(f"{API_ROOT}search/", **query)
    groups = {result["group"] for result in state["results"]}
    Product.objects.filter(group__in=groups).update(**update)
    updated = api_client.get_json(f"{API_ROOT}search/", **query)
    products = [*updated["results"], *(updated["prompt"] or {}).get("products", ())]
    assert not groups & {product["group"] for product in products}
    assert updated["count"] == state["count"] - len(groups)
    assert len(updated["results"]) == min(24, updated["count"]) > 0
