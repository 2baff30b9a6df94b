"""Seed data and a search client for the Oscar project."""

import io
from decimal import Decimal

from django.core.files.base import ContentFile
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import AttributeOptionGroup, Product, ProductClass
from oscar.apps.partner.models import Partner

from catalog.synthetic_shoes import generate_shoes, render_shoe
from shopsearch.index import get_index
from shopsearch.scheduler.dispatch import run_pending_jobs


class OscarShop:
    """Searches through the API. Products are identified by UPC."""

    def __init__(self, client):
        self.client, self.index = client, get_index()

    def __getitem__(self, upc):
        return Product.objects.get(upc=upc)

    def update_index(self):
        run_pending_jobs(self.index)

    def get_state(self, **query):
        response = self.client.get("/find/api/v1/search/", query)
        assert response.status_code == 200, response.content
        return response.json()

    def get_results(self, **query):
        upcs = dict(Product.objects.values_list("pk", "upc"))
        return {upcs[int(result["id"])]: result for result in self.get_state(**query)["results"]}

    def get_facet_counts(self, name):
        return {
            entry["value"]: entry["count"] for entry in self.get_state()["facets"].get(name, [])
        }


def add_image(product, shoe_index):
    buffer = io.BytesIO()
    render_shoe(generate_shoes(40, 0)[shoe_index * 8], 224).save(buffer, "PNG")
    content = ContentFile(buffer.getvalue(), f"shoe{shoe_index}.png")
    return product.images.create(original=content, display_order=0)


def add_product(upc, price=None, stock_count=5, category=None, attributes=(), **fields):
    if fields.get("parent"):
        fields["structure"] = Product.CHILD
    else:
        fields["product_class"] = ProductClass.objects.get()
    product = Product(upc=upc, **fields)
    for code, value in dict(attributes).items():
        setattr(product.attr, code, value)
    product.save()
    if category:
        product.categories.add(create_from_breadcrumbs(category))
    if price:
        product.stockrecords.create(
            partner=Partner.objects.get(),
            partner_sku=f"SKU-{upc}",
            price=Decimal(price),
            num_in_stock=stock_count,
        )
    return product


def seed_database():
    Partner.objects.create(name="Depot")
    product_class = ProductClass.objects.create(name="Footwear")
    options = {}
    for code, value_type, names in [
        ("size", "option", ["38", "39", "40"]),
        ("season", "multi_option", ["Summer", "Winter"]),
    ]:
        group = AttributeOptionGroup.objects.create(name=code)
        options |= {name: group.options.create(option=name) for name in names}
        product_class.attributes.create(name=code, code=code, type=value_type, option_group=group)
    for code, value_type in [("colour", "text"), ("lining", "text"), ("weight", "integer")]:
        product_class.attributes.create(name=code, code=code, type=value_type)

    boot = add_product(
        "boot",
        title="Fellside boot",
        description="<p>Waxed for <b>moorland</b> walks.</p>",
        structure=Product.PARENT,
        category="Shoes > Boots",
        attributes={"colour": "Brown", "lining": "shearling", "weight": 900},
    )
    boot.attr.season = [options["Summer"], options["Winter"]]
    boot.save()
    add_image(boot, 0)
    add_product("boot-38", "120", 0, parent=boot, attributes={"size": options["38"]})
    add_product("boot-39", "130", parent=boot, title="Size 39", attributes={"size": options["39"]})
    attributes = {"size": options["40"], "colour": "Red"}
    add_image(add_product("boot-40", "150", parent=boot, attributes=attributes), 1)

    add_image(add_product("sandal", "45.50", title="Cove sandal", category="Shoes > Sandals"), 2)
    add_product("laces", "3", title="Spare laces", category="Care")
    draft = add_product(
        "draft",
        title="Unreleased clog",
        structure=Product.PARENT,
        is_public=False,
        category="Clogs",
    )
    add_image(draft, 3)
    add_product("draft-39", "60", parent=draft, attributes={"size": options["39"]})
