import pytest
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext
from oscar.apps.catalogue.models import AttributeOption, Category, Product
from oscar.apps.partner import strategy

from shopsearch.checks.project import check_sqlite
from shopsearch.contrib.oscar.index import OscarIndex
from shopsearch.index import get_index, register, registry
from shopsearch.indexing.documents import build_documents
from shopsearch.serving.catalog_cache import get_catalog
from tests.contrib.oscar.project.helpers import add_image, add_product


def find_groups(shop, **query):
    return {upc.partition("-")[0] for upc in shop.get_results(**query)}


def build_document(shop, upc):
    key = str(shop[upc].pk)
    return build_documents(shop.index, [key])[key]


def test_checks_pass_and_warn_without_atomic_requests(db, monkeypatch):
    call_command("check", fail_level="ERROR")
    monkeypatch.setitem(connections.settings["default"], "ATOMIC_REQUESTS", False)
    with pytest.raises(SystemCheckError, match=r"shopsearch_oscar\.W001"):
        call_command("check", fail_level="WARNING")


def test_check_warns_about_sqlite_without_immediate_transactions(monkeypatch):
    database = connections.settings["default"]
    monkeypatch.setitem(database, "ENGINE", "django.db.backends.sqlite3")
    monkeypatch.setitem(database, "OPTIONS", {})
    assert [warning.id for warning in check_sqlite()] == ["shopsearch.W025"]
    database["OPTIONS"]["transaction_mode"] = "immediate"
    assert check_sqlite() == []


def test_variants_are_one_result_with_the_parent_title_and_url(shop):
    assert shop.get_state()["count"] == 3
    boot = shop.get_results(facet="size:39")["boot-39"]
    assert boot["title"] == "Fellside boot"
    assert boot["group"] == str(shop["boot"].pk)
    assert boot["url"].endswith(shop["boot"].get_absolute_url())


def test_public_variant_of_a_hidden_parent_is_absent_from_results_facets_and_suggestions(shop):
    assert shop["draft-39"].is_public
    assert "draft" not in find_groups(shop, q="unreleased clog")
    assert shop.get_facet_counts("size")["39"] == 1
    assert "Clogs" not in shop.get_facet_counts("category")
    body = shop.client.get("/find/api/v1/suggestions/", {"q": "unrel"}).json()
    assert body == {"suggestions": [], "categories": [], "products": []}


def test_hiding_a_parent_removes_its_variants_immediately_and_publishing_one_adds_them(shop):
    for upc, is_public in [("boot", False), ("draft", True)]:
        product = shop[upc]
        product.is_public = is_public
        product.save()
    assert "boot" not in find_groups(shop)
    shop.update_index()
    assert find_groups(shop) == {"draft", "sandal", "laces"}


def test_group_price_and_price_filter_use_variant_prices(shop):
    assert find_groups(shop, max_price=100) == {"sandal", "laces"}
    price = shop.get_results(min_price=100, max_price=140)["boot-39"]["price"]
    assert (price["amount"], price["currency"]) == ("130.00", "GBP")


def test_product_without_a_stock_record_has_no_price(shop):
    shop["sandal"].stockrecords.get().delete()
    shop.update_index()
    assert shop.get_results()["sandal"]["price"] is None
    assert find_groups(shop, max_price=100) == {"laces"}


def test_price_uses_the_stock_record_currency(shop):
    shop["sandal"].stockrecords.update(price_currency="EUR")
    assert shop.get_results()["sandal"]["price"]["currency"] == "EUR"


def test_stock_updates_and_allocations_are_indexed(shop):
    assert not shop.get_results(facet="size:38")
    stock_record = shop["boot-38"].stockrecords.get()
    stock_record.num_in_stock = 2
    stock_record.save()
    shop["boot-39"].stockrecords.get().allocate(5)
    shop.update_index()
    assert list(shop.get_results(facet="size:38")) == ["boot-38"]
    assert not shop.get_results(facet="size:39")


def test_untracked_stock_is_always_available(shop):
    product_class = shop["boot"].product_class
    product_class.track_stock = False
    product_class.save()
    shop.update_index()
    assert list(shop.get_results(facet="size:38")) == ["boot-38"]


def test_variant_inherits_images_unless_it_has_its_own(shop):
    images = {
        upc: build_document(shop, upc).image_refs
        for upc in ("boot-38", "boot-39", "boot-40", "laces")
    }
    assert images["boot-38"] == images["boot-39"] != images["boot-40"]
    assert images["laces"] == []
    assert shop.get_results(q="spare laces")["laces"]["image"] is None
    assert shop.client.get(shop.get_results(facet="size:39")["boot-39"]["image"]).status_code == 200


def test_parent_image_change_updates_its_variants(shop):
    def get_embedding():
        catalog = get_catalog(shop.index)
        return catalog.get_candidates([catalog.get_row(str(shop["boot-39"].pk))]).embeddings[0]

    old_embedding = get_embedding()
    shop["boot"].images.all().delete()
    add_image(shop["boot"], 4)
    shop.update_index()
    assert old_embedding @ get_embedding() < 0.99


def test_own_and_inherited_attributes_are_indexed_as_facets_text_and_numbers(shop):
    assert shop.get_facet_counts("colour") == {"Brown": 1, "Red": 1}
    assert shop.get_facet_counts("season") == {"Summer": 1, "Winter": 1}
    assert list(shop.get_results(facet=["colour:Red", "season:Winter"])) == ["boot-40"]
    assert not shop.get_results(facet=["colour:Red", "size:39"])
    assert list(shop.get_results(q="boots size 40")) == ["boot-40"]
    assert next(iter(shop.get_results(q="shearling moorland"))).startswith("boot")
    assert build_document(shop, "boot-39").fields["numbers"]["weight"] == 900


def test_changed_attribute_and_renamed_option_are_indexed(shop):
    boot = shop["boot"]
    boot.attr.colour = "Tan"
    boot.save()
    option = AttributeOption.objects.get(option="Winter")
    option.option = "Cold"
    option.save()
    shop.update_index()
    assert shop.get_facet_counts("colour") == {"Tan": 1, "Red": 1}
    assert shop.get_facet_counts("season") == {"Summer": 1, "Cold": 1}


def test_partner_sku_finds_its_variant(shop):
    assert next(iter(shop.get_results(q="SKU-boot-40"))) == "boot-40"


def test_category_facet_includes_descendants_and_tracks_tree_changes(shop):
    assert find_groups(shop, facet="category:Shoes") == {"boot", "sandal"}
    shoes = Category.objects.get(name="Shoes")
    shoes.name = "Footwear"
    shoes.save()
    shop.update_index()
    assert find_groups(shop, facet="category:Footwear > Boots") == {"boot"}

    Category.objects.move(Category.objects.get(name="Care"), shoes, "last-child")
    shop.update_index()
    assert find_groups(shop, facet="category:Footwear > Care") == {"laces"}

    shoes.refresh_from_db()
    shoes.is_public = False
    shoes.save()
    shop.update_index()
    assert shop.get_facet_counts("category") == {}


def test_query_count_is_independent_of_product_count(shop):
    def count_queries():
        keys = [str(pk) for pk in Product.objects.values_list("pk", flat=True)]
        with CaptureQueriesContext(connection) as index_queries:
            build_documents(shop.index, keys)
        with CaptureQueriesContext(connection) as search_queries:
            shop.get_state()
        return len(index_queries), len(search_queries)

    shop.get_state()
    initial_counts = count_queries()
    for n in range(5):
        parent = add_product(f"new{n}", title="New", structure="parent", category="Shoes > New")
        add_product(f"new{n}-39", "10", parent=parent, attributes={"colour": "Blue"})
    shop.update_index()
    assert shop.get_state()["count"] == 8
    assert count_queries() == initial_counts
    assert initial_counts[1] <= 12


def test_each_scope_is_priced_by_its_own_strategy(shop, client, admin_user, monkeypatch):
    class TwoScopeIndex(OscarIndex):
        name = "audiences"

        def get_scopes(self):
            return ["retail", "trade"]

        def get_scope(self, request):
            return "trade" if request.user.groups.filter(name="Trade").exists() else "retail"

        def get_strategy(self, scope):
            return strategy.UK() if scope == "retail" else strategy.US()

    monkeypatch.setattr(registry, "_indexes", registry._indexes.copy())
    register(Product)(TwoScopeIndex)
    shop.index = get_index("audiences")
    shop.update_index()
    assert shop.get_results(index="audiences")["sandal"]["price"]["amount"] == "54.60"
    assert "sandal" not in shop.get_results(index="audiences", max_price=50)
    admin_user.groups.create(name="Trade")
    client.force_login(admin_user)
    assert shop.get_results(index="audiences", max_price=50)["sandal"]["price"]["amount"] == "45.50"
