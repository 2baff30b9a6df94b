"""The example shop's product index."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import mode

from django.conf import settings
from django.db.models import QuerySet

import shopsearch
from catalog.models import Product

SHOE_ATTRIBUTES = (
    "open",
    "pointy",
    "sporty",
    "comfortable",
    "high-heeled",
    "tall",
    "feminine",
    "light",
    "colorful",
)
FOOTWEAR_PATTERN = re.compile(
    r"\b(shoe|boot|bootie|sandal|sneaker|trainer|slipper|heel|pump|loafer|flat|mule|clog)s?\b", re.I
)


@lru_cache(maxsize=1)
def get_main_currency(revision: int) -> str:
    """Return the most common currency in a sample of products. `revision` is the cache key."""
    products = Product.objects.filter(is_public=True).exclude(price=None)
    return mode(list(products.values_list("currency", flat=True)[:200]) or [settings.SHOP_CURRENCY])


@shopsearch.register(Product)
class Products(shopsearch.ProductIndex):
    title_field = "title"
    image_field = "photos__image"
    text_fields = ["description"]
    code_fields = ["sku", "barcode", "group"]
    price_field = "price"
    stock_field = "stock"
    group_field = "group"

    def get_queryset(self) -> QuerySet[Product]:
        return Product.objects.filter(is_public=True)

    def get_facets(self, product: Product) -> Mapping[str, Sequence[str]]:
        return product.facets

    def get_currency(self, scope: str) -> str:
        return get_main_currency(shopsearch.get_revision(self))

    def get_price_currency(self, product: Product, scope: str) -> str:
        return product.currency

    def get_attributes(self) -> Sequence[str]:
        """Return shoe attributes if most products are shoes; otherwise shopsearch proposes them."""
        sample = self.get_queryset().order_by("id").values_list("title", "facets")[:500]
        shoe_count = sum(
            bool(FOOTWEAR_PATTERN.search(" ".join([title, *facets.get("category", ())])))
            for title, facets in sample
        )
        return SHOE_ATTRIBUTES if 2 * shoe_count > len(sample) else ()
