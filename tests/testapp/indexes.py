"""Each test registers these as needed, so that by default only the example index exists."""

from django.db.models import Q

import shopsearch
from tests.testapp.models import Gadget, Garment


class GadgetIndex(shopsearch.ProductIndex):
    name = "gadgets"
    title_field = "name"
    image_field = "image"
    text_fields = ["description"]
    facet_fields = ["brand__name", "finish", "tags"]
    price_field = "price"
    stock_field = "stock"

    def get_queryset(self):
        return Gadget.objects.filter(is_public=True)


class GarmentIndex(shopsearch.ProductIndex):
    name = "garments"
    title_field = "name"
    image_field = "images__file"
    group_field = "parent"
    price_field = "stocks__price"
    stock_field = "stocks__count"

    def get_queryset(self):
        return Garment.objects.filter(Q(parent=None) | Q(parent__is_public=True), is_public=True)
