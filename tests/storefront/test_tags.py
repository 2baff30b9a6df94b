"""The template tags in a host with no middleware, minimal apps and a different URL prefix."""

import pytest
from django.contrib.staticfiles import finders
from django.utils.csp import CSP

from catalog.models import Product
from shopsearch.models import Session
from tests.support.html import find_values, get_card_ids, get_chip_labels, submit_form


@pytest.fixture(autouse=True)
def minimal_host(shop, settings):
    settings.ROOT_URLCONF = "tests.storefront.host_urls"
    settings.MIDDLEWARE = []
    settings.INSTALLED_APPS = [
        "django.contrib.staticfiles",
        "rest_framework",
        "shopsearch",
        "catalog",
    ]
    settings.TEMPLATES = [
        {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}
    ]


def test_page_works_and_its_assets_and_thumbnails_resolve(client, settings):
    page = submit_form(client, client.get("/shop/find/"), kind="text", text="boots")
    assert get_chip_labels(page) == ["boots"]
    assets = find_values(page, r'(?:stylesheet" href|module" src)="([^"]*)"')
    assert assets
    assert all(finders.find(url.removeprefix(settings.STATIC_URL)) for url in assets)
    assert client.get(find_values(page, r'<img src="([^"]*)"')[0]).status_code == 200


def test_embedded_search_applies_its_preset_filter_and_stays_on_its_page(client):
    page = client.get("/black/?page=2")
    assert not Session.objects.exists()
    page = submit_form(client, page, kind="text", text="boots")
    assert page.redirect_chain[0][0].startswith("/black/?page=2&s=")
    colors = {Product.objects.get(id=id).facets["color"][0] for id in get_card_ids(page)}
    assert colors == {"Black"}

    restarted_page = submit_form(client, page, do="new=1")
    assert restarted_page.redirect_chain[0][0] == "/black/?page=2"
    assert len(get_chip_labels(restarted_page)) == 1


def test_box_submits_to_its_action_and_has_no_csrf_token(client):
    box = client.get("/box/")
    assert find_values(box, r'action="([^"]*)"') == ["/black/"]
    assert "csrf" not in box.text


def test_similar_products_link_to_a_search_from_the_product(client, shoes):
    shoe = max(shoes, key=lambda shoe: shoe.shaft)
    page = client.get("/similar/", {"id": shoe.product_id})
    similar = Product.objects.filter(id__in=get_card_ids(page))
    assert len(similar) == 4
    assert all(product.group != shoe.group for product in similar)
    assert sum("boot" in product.title.lower() for product in similar) >= 3

    search = client.get(find_values(page, r'href="([^"]*like=[^"]*)"')[0])
    assert shoe.title in get_chip_labels(search)[0]
    assert client.get("/similar/", {"id": "unknown"}).text.strip() == ""


def test_host_template_overrides_one_block_of_a_card(client, settings, tmp_path):
    card = tmp_path / "templates/shopsearch/parts/card.html"
    card.parent.mkdir(parents=True)
    card.write_text(
        '{% extends "shopsearch/parts/card.html" %}{% block price %}incl. VAT{% endblock %}'
    )
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [tmp_path / "templates"]}]
    assert client.get("/shop/find/").text.count("incl. VAT") == 24


@pytest.mark.parametrize("processors", [[], ["django.template.context_processors.csp"]])
def test_assets_have_the_csp_nonce_of_the_request(client, settings, processors):
    settings.MIDDLEWARE = ["django.middleware.csp.ContentSecurityPolicyMiddleware"]
    settings.SECURE_CSP = {"default-src": [CSP.NONCE]}
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"OPTIONS": {"context_processors": processors}}]
    for path in ("/assets/", "/assets/lazy/", "/shop/find/"):
        page = client.get(path)
        nonces = find_values(page, r'nonce="([^"]*)"')
        assert len(nonces) == page.text.count('rel="stylesheet"') + 1
        assert {f"default-src 'nonce-{n}'" for n in nonces} == {page["Content-Security-Policy"]}
    assert set(find_values(client.get("/assets/explicit/"), r'nonce="([^"]*)"')) == {"abc"}


def test_assets_have_no_nonce_without_csp_middleware(client):
    assert "nonce" not in client.get("/assets/lazy/").text
