import pytest
from django.urls import reverse
from oscar.apps.analytics.models import UserSearch
from oscar.apps.catalogue.models import Category

from shopsearch.models import Turn
from shopsearch.sessions import SESSION_COOKIE


def get_titles(response):
    assert response.status_code == 200
    page = response.content.decode()
    assert "data-ss-search" in page
    all_titles = ["Fellside boot", "Cove sandal", "Spare laces", "Unreleased clog"]
    return sorted((title for title in all_titles if title in page), key=page.rindex)


def test_oscar_search_url_uses_shopsearch_and_records_analytics(shop, admin_client):
    assert get_titles(admin_client.get(reverse("search:search"), {"q": "cove"}))[0] == "Cove sandal"
    assert UserSearch.objects.get().query == "cove"


def test_catalogue_lists_all_public_products(shop, client):
    assert len(get_titles(client.get(reverse("catalogue:index")))) == 3


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Shoes", {"Fellside boot", "Cove sandal"}), ("Boots", {"Fellside boot"}), ("Clogs", set())],
)
def test_category_page_lists_products_of_its_subtree(shop, client, name, expected):
    assert (
        set(get_titles(client.get(Category.objects.get(name=name).get_absolute_url()))) == expected
    )


def test_category_page_redirects_old_slugs_and_is_staff_only_when_hidden(
    shop, client, admin_client
):
    care = Category.objects.get(name="Care")
    response = client.get(f"/catalogue/category/old-name_{care.pk}/")
    assert (response.status_code, response.url) == (301, care.get_absolute_url())
    care.is_public = False
    care.save()
    assert client.get(care.get_absolute_url()).status_code == 404
    assert admin_client.get(care.get_absolute_url()).status_code == 200


def test_parent_page_shows_similar_products(shop, client):
    page = client.get(shop["boot"].get_absolute_url()).content.decode()
    assert "Cove sandal" in page
    assert f"/search/?like={shop['boot-38'].pk}" in page


def add_to_basket(shop):
    url = reverse("basket:add", args=[shop["boot"].pk])
    response = shop.client.post(url, {"child_id": shop["boot-39"].pk, "quantity": 1})
    assert response.wsgi_request.basket.num_items == 1


def test_adding_a_variant_to_the_basket_records_found(shop, client):
    state = client.post("/find/api/v1/sessions/", {"text": "boots"}, "application/json").json()
    client.cookies[SESSION_COOKIE] = f"{state['id']}.{state['share']}"
    add_to_basket(shop)
    assert Turn.objects.get(kind="found").input == {"product": str(shop["boot-39"].pk)}


def test_basket_works_without_a_search(shop):
    add_to_basket(shop)
    assert not Turn.objects.exists()


def test_rule_form_finds_a_variant_by_its_parent_title(shop, admin_client):
    url = reverse("admin:shopsearch_product_choices")
    results = admin_client.get(url, {"index": "products", "term": "fells"}).json()["results"]
    assert results[0]["text"] == "Fellside boot"
    assert admin_client.get(results[0]["image"]).status_code == 200
