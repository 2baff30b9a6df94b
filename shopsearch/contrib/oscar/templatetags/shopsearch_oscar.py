from typing import Any

from django import template

register = template.Library()


@register.filter
def first_variant(product: Any) -> Any:
    """Return a parent's first public variant, since parents are not indexed."""
    if not product.is_parent:
        return product
    return product.children.public().order_by("pk").first() or product
