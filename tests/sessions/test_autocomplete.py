import json

import pytest
from django.utils import translation

import shopsearch
from catalog.models import Product
from shopsearch.models import Rule
from shopsearch.scheduler.dispatch import run_pending_jobs
from tests.support.api_client import API_ROOT
from tests.support.doc_examples import read_api_example

HOODIE_FACETS = {
    "category": ["Tops > Hoodies", "Erin Recommends"],
    "color": ["Red"],
    "eco": ["Yes"],
}


@pytest.fixture
def clothes(shop):
    for id, title, facets in [
        ("MH01", "Chaz Hoodie", HOODIE_FACETS),
        ("MH02", "Teton Hoodie", HOODIE_FACETS),
        ("MJ01", "Crêpe Jacket", {"category": ["Tops > Jackets"]}),
    ]:
        Product.objects.create(id=id, group=id, title=title, facets=facets, price=50)
    run_pending_jobs(shop)


@pytest.fixture
def suggest(client, clothes):
    def get_suggestions(q, language="en"):
        headers = {"Accept-Language": language}
        body = client.get(f"{API_ROOT}suggestions/", {"q": q}, headers=headers).json()
        return (
            [suggestion["text"] for suggestion in body["suggestions"]],
            [category["label"] for category in body["categories"]],
            sorted(product["title"] for product in body["products"]),
        )

    return get_suggestions


def test_completions_categories_and_products(suggest):
    hoodies = ["Chaz Hoodie", "Teton Hoodie"]
    expected_by_query = {
        "hoo": (["hoodie", "hoodies"], ["Tops › Hoodies"], hoodies),
        "hoodie r": (["hoodie red"], [], hoodies),
        "hodie r": (["hoodie red"], [], hoodies),
        "hoodie erin rec": (["hoodie erin recommends"], [], hoodies),
        "recom": (["erin recommends"], ["Erin Recommends"], hoodies),
        "hoodie y": ([], [], []),
        "jak": (["jacket", "jackets"], ["Tops › Jackets"], ["Crêpe Jacket"]),
        "crepe": (["crêpe"], [], ["Crêpe Jacket"]),
        "MH0": ([], [], hoodies),
        "mh-02": ([], [], ["Teton Hoodie"]),
        "under $20 hoo": (["under $20 hoodie", "under $20 hoodies"], [], []),
    }
    assert {q: suggest(q) for q in expected_by_query} == expected_by_query


def test_query_count_is_small_and_nothing_is_encoded(
    suggest, django_assert_max_num_queries, monkeypatch
):
    suggest("bo")
    monkeypatch.setattr("onnxruntime.InferenceSession.run", None)
    with django_assert_max_num_queries(7):
        assert all(suggest("sand"))


@pytest.mark.parametrize("cause", ["queryset", "rule", "query rule"])
def test_hidden_product_gives_no_completion_category_or_product(shop, suggest, cause):
    if cause == "queryset":
        Product.objects.filter(pk="MJ01").update(is_public=False)
    else:
        query = "jacket" if cause == "query rule" else ""
        Rule.objects.create(index=shop.name, product="MJ01", action="hide", query=query)
    for q in ["jac", "jak", "jackex"] + (
        [] if cause == "query rule" else ["MJ0", "MJ01", "tops j"]
    ):
        assert "jacket" not in json.dumps(suggest(q)).lower()


def test_documented_translation_recipe(shop, suggest, client, monkeypatch):
    namespace = {"shopsearch": shopsearch}
    exec(read_api_example("Translated catalogs", "python", "install.md"), namespace)
    labels = {"Tops > Jackets": "Oberteile > Jacken"}
    namespace["gettext"] = lambda text: (
        labels.get(text, text) if translation.get_language() == "de" else text
    )
    title_de = property(lambda product: product.title.replace("Crêpe Jacket", "Krepp Jacke"))
    monkeypatch.setattr(Product, "title_de", title_de, raising=False)
    for name in ("languages", "get_title", "get_value_label"):
        monkeypatch.setattr(type(shop), name, getattr(namespace["Products"], name))
    shopsearch.changed(Product, ["MJ01"])
    run_pending_jobs(shop)

    assert suggest("jac", "de") == (["jacke", "jacken"], ["Oberteile › Jacken"], ["Krepp Jacke"])
    assert suggest("jac") == (["jacket", "jackets"], ["Tops › Jackets"], ["Crêpe Jacket"])
    params = {"q": "Oberteile", "facet": "category:Tops > Jackets"}
    state = client.get(f"{API_ROOT}search/", params, headers={"Accept-Language": "de"}).json()
    assert [(p["title"], p["match"]) for p in state["results"]] == [("Krepp Jacke", True)]
    assert state["chips"][-1]["label"] == "Kategorie: Oberteile › Jacken"
    assert state["facet_labels"]["category"] == "Kategorie"
    expected = {"value": "Tops > Jackets", "label": "Oberteile › Jacken", "count": 1}
    assert expected in state["facets"]["category"]
