import pytest
from django.core.management import call_command

from catalog.featured import get_top_categories
from catalog.models import Product
from catalog.variants import get_variant_choices
from shopsearch.models import Turn


def test_pages_have_a_strict_content_security_policy(shop, shoes, client):
    shoe = shoes[0]
    for path in ("/", f"/category/{shoe.category}/", f"/product/{shoe.product_id}/", "/basket/"):
        response = client.get(path)
        assert response.status_code == 200
        assert "default-src 'self'" in response["Content-Security-Policy"]
        assert "unsafe" not in response["Content-Security-Policy"]


def test_hidden_product_is_absent_from_all_pages(shop, shoes, client):
    client.post("/basket/add/", {"product": shoes[0].product_id})
    assert b"/product/" in client.get("/").content
    Product.objects.update(is_public=False)

    assert b"/product/" not in client.get("/").content + client.get("/basket/").content
    assert client.get(f"/product/{shoes[0].product_id}/").status_code == 404
    assert client.post("/basket/add/", {"product": shoes[0].product_id}).status_code == 404


def test_adding_to_the_basket_records_a_found_turn(shop, shoes, client):
    session = client.post("/search/api/v1/sessions/", {}, content_type="application/json").json()
    client.cookies["shopsearch"] = f"{session['id']}.{session['share']}"

    page = client.post("/basket/add/", {"product": shoes[0].product_id}, follow=True)

    assert shoes[0].title in page.text
    assert Turn.objects.get(kind="found").input == {"product": shoes[0].product_id}


@pytest.mark.django_db
def test_basket_quantity_is_limited_by_stock(client):
    Product.objects.create(id="a/b ü", title="<b>Cap</b>", price="10.50", stock=2)
    for _ in range(3):
        page = client.post("/basket/add/", {"product": "a/b ü"}, follow=True)
    assert "cannot add any more" in page.text
    assert "<b>Cap" not in page.text
    assert "$21.00" in client.get("/basket/").text
    assert "is empty" in client.post("/basket/remove/", {"product": "a/b ü"}, follow=True).text


def test_color_choices_preserve_the_size(shop, shoes):
    group = next(a.group for a in shoes if sum(b.group == a.group for b in shoes) > 1)
    Product.objects.update(stock=1)
    variants = list(Product.objects.filter(group=group).order_by("-id"))

    choices = get_variant_choices(variants[2], variants)

    assert len(choices.appearances) > 1
    assert all(v.facets["size"] == variants[2].facets["size"] for v in choices.appearances)
    assert choices.heading == "size"
    labels = [label for label, _ in choices.options]
    assert labels == sorted(next(shoe.sizes for shoe in shoes if shoe.group == group))


@pytest.mark.django_db
def test_pages_are_translated_to_german(client):
    assert "Warenkorb" in client.get("/", headers={"Accept-Language": "de"}).text


def test_reindexing_refreshes_the_cached_currency_and_categories(shop):
    assert shop.get_currency("") == "USD"
    assert "Clogs" not in get_top_categories()
    Product.objects.update(currency="EUR", facets={"category": ["Clogs"]})

    call_command("shopsearch_index", verbosity=0)

    assert shop.get_currency("") == "EUR"
    assert get_top_categories() == ["Clogs"]
