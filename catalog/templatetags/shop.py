"""Template filters and tags of the example shop."""

from decimal import Decimal

from django import template
from django.http import HttpRequest

import shopsearch
from catalog.basket import Basket
from catalog.featured import get_top_categories
from catalog.models import Product

register = template.Library()
register.simple_tag(get_top_categories)


@register.filter
def format_price(amount: Decimal | None, currency: str) -> str:
    return "" if amount is None else shopsearch.format_price(amount, currency)


@register.filter
def get_thumbnail_url(product: Product, width: int) -> str:
    return shopsearch.get_thumbnail_url(shopsearch.get_index(), product, width) or ""


@register.filter
def format_facet_name(name: str) -> str:
    return name.replace("_", " ").capitalize()


@register.filter
def get_leaf_values(values: list[str]) -> list[str]:
    """Omit an ancestor such as `Boots` if `values` contains `Boots > Ankle`."""
    return [value for value in values if not any(v.startswith(f"{value} > ") for v in values)]


@register.simple_tag
def count_basket_items(request: HttpRequest) -> int:
    return sum(Basket(request.session).quantities.values())
