"""The user confirms or buys the target product."""

from django.utils.translation import gettext_lazy

from shopsearch.sessions.turn_types.base import register
from shopsearch.sessions.turn_types.product_base import ProductTurnType


@register
class FoundTurnType(ProductTurnType):
    name = "found"
    shows_interest = True
    schema_position = 8
    label = gettext_lazy("Found %(product)s")
    admin_label = gettext_lazy("Found it")
    is_shareable = False
