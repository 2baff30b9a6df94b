"""The dashboard's bulk actions, through their views."""

import pytest
from django.urls import reverse
from oscar.apps.catalogue.models import Category
from oscar.apps.partner.models import Partner


@pytest.fixture
def post_form(client, admin_user, django_capture_on_commit_callbacks):
    client.force_login(admin_user)

    def post_and_commit(url, data):
        with django_capture_on_commit_callbacks(execute=True):
            response = client.post(url, data)
        assert response.status_code == 302
        return response.url

    return post_and_commit


def run_product_action(post_form, action, product, **fields):
    list_url = reverse("dashboard:catalogue-product-list")
    confirm_url = post_form(list_url, {"action": action, "selected_product": [product.pk]})
    post_form(confirm_url, {"selected_products": [product.pk], **fields})


def test_publishing_and_hiding_a_parent_updates_its_variants(shop, post_form):
    run_product_action(post_form, "make_products_public", shop["draft"])
    assert "draft-39" in shop.get_results()
    run_product_action(post_form, "make_products_non_public", shop["boot"])
    assert shop.get_state(facet="size:40")["price_range"] is None
    assert shop.get_facet_counts("size") == {"39": 1}


def test_repricing_updates_the_price_filter(shop, post_form):
    partners = [Partner.objects.get().pk]
    run_product_action(
        post_form, "set_product_price", shop["sandal"], new_price=500, partners=partners
    )
    assert set(shop.get_results(max_price=60)) == {"laces"}
    assert set(shop.get_results(min_price=400)) == {"sandal"}


def test_hiding_and_publishing_a_category_updates_its_subtree(shop, post_form):
    url, shoes = reverse("dashboard:catalogue-category-list"), Category.objects.get(name="Shoes")
    for action, is_listed in [("make_non_public", False), ("make_public", True)]:
        post_form(url, {"action": action, "selected_category": [shoes.pk]})
        assert ("Shoes > Boots" in shop.get_facet_counts("category")) == is_listed
