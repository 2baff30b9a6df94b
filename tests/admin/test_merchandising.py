import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalog.models import Product
from shopsearch.index import registry
from shopsearch.models import Rule, Synonym
from tests.support.api_client import ApiClient
from tests.support.users import ADMIN_ROOT, create_staff_client

RULE_FIELDS = {
    "index": "products",
    "action": "hide",
    "strength": 5,
    "position": 1,
    "match": "contains",
}


@pytest.fixture
def rule(shop, shoes):
    return Rule.objects.create(index=shop.name, product=shoes[0].product_id, action="boost")


def get_choices(client, term):
    response = client.get(f"{ADMIN_ROOT}rule/products/", {"index": "products", "term": term})
    return {choice["id"]: choice["text"] for choice in response.json()["results"]}


def test_new_rule_applies_to_existing_session(shop):
    api_client = ApiClient()
    top_result = api_client.start_session(text="boots")["results"][0]
    fields = RULE_FIELDS | {"product": top_result["id"], "all_variants": "on"}
    assert create_staff_client("add_rule").post(f"{ADMIN_ROOT}rule/add/", fields).status_code == 302
    assert top_result["group"] not in {
        product["group"] for product in api_client.reload_state()["results"]
    }
    assert api_client.post_turn("like", product=top_result["id"]).status_code == 400


def test_unknown_product_is_rejected_but_rule_of_deleted_product_is_editable(rule, admin_client):
    response = admin_client.post(f"{ADMIN_ROOT}rule/add/", RULE_FIELDS | {"product": "nope"})
    assert "no product with the id “nope”" in response.text
    Product.objects.filter(id=rule.product).delete()
    assert "Deleted product" in admin_client.get(f"{ADMIN_ROOT}rule/").text
    response = admin_client.post(
        f"{ADMIN_ROOT}rule/{rule.pk}/change/", RULE_FIELDS | {"product": rule.product}
    )
    assert response.status_code == 302


def test_form_renders_only_the_selected_product(rule, shoes, admin_client):
    page = admin_client.get(f"{ADMIN_ROOT}rule/{rule.pk}/change/").text
    assert f'<option value="{rule.product}" selected>{shoes[0].title}</option>' in page
    assert shoes[1].product_id not in page


def test_autocomplete_matches_prefixes_ids_and_unpublished_products(shop, shoes, admin_client):
    shoe = shoes[5]
    prefixes = " ".join(word[:4] for word in reversed(shoe.title.upper().split()))
    choices = get_choices(admin_client, prefixes)
    assert sum(id.startswith(f"{shoe.id}-") for id in choices) == 1
    assert next(iter(get_choices(admin_client, shoe.documents[-1].id))) == shoe.documents[-1].id
    Product.objects.create(id="draft", title="Zebra wader", is_public=False)
    assert get_choices(admin_client, "zebra") == {"draft": "Zebra wader"}
    assert len(get_choices(admin_client, "")) == 30
    for term in ["\0", "%", "'\"<", "é" * 5000]:
        assert len(get_choices(admin_client, term)) <= 30


def test_changelist_searches_by_title_and_has_constant_query_count(rule, shoes, admin_client):
    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            admin_client.get(f"{ADMIN_ROOT}rule/")
        return len(captured)

    initial_count = count_queries()
    for shoe in shoes[10:20]:
        Rule.objects.create(index="products", product=shoe.documents[-1].id)
    assert count_queries() == initial_count
    results = (
        admin_client.get(f"{ADMIN_ROOT}rule/", {"q": shoes[15].title}).context["cl"].result_list
    )
    assert {result.group for result in results} == {shoes[15].group}


def test_product_title_is_escaped(rule, admin_client):
    Product.objects.update(title="<script>alert(1)</script>")
    for path in ["rule/", f"rule/{rule.pk}/change/", f"preview/?product={rule.product}"]:
        text = admin_client.get(ADMIN_ROOT + path).text
        assert "&lt;script&gt;alert" in text
        assert "<script>alert" not in text


def test_index_of_existing_rule_is_immutable(shop, rule, admin_client, monkeypatch):
    monkeypatch.setattr(registry, "_indexes", registry._indexes.copy())
    registry.register(Product)(type("Outlet", (type(shop),), {}))
    fields = RULE_FIELDS | {"product": rule.product, "index": "outlet"}
    admin_client.post(f"{ADMIN_ROOT}rule/{rule.pk}/change/", fields)
    admin_client.post(f"{ADMIN_ROOT}rule/add/", fields)
    rules = Rule.objects.filter(action="hide").order_by("pk")
    assert [rule.index for rule in rules] == ["products", "outlet"]


def test_changes_require_permission_and_csrf_token(rule):
    synonym = Synonym.objects.create(index="products", words="a, b")
    fields = RULE_FIELDS | {"product": rule.product, "words": "c, d", "post": "yes"}
    for row, model in [(rule, "rule"), (synonym, "synonym")]:
        viewer = create_staff_client(f"view_{model}")
        assert viewer.get(f"{ADMIN_ROOT}{model}/{row.pk}/change/").status_code == 200
        for verb, path in [("add", ""), ("change", f"{row.pk}/"), ("delete", f"{row.pk}/")]:
            url, permission = f"{ADMIN_ROOT}{model}/{path}{verb}/", f"{verb}_{model}"
            assert viewer.post(url, fields).status_code == 403
            response = create_staff_client(permission, enforce_csrf_checks=True).post(url, fields)
            assert response.status_code == 403
            assert create_staff_client(permission).post(url, fields).status_code == 302
