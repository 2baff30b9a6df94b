"""The user opens a product's page."""

from django.utils.translation import gettext_lazy

from shopsearch.sessions.turn_types.base import register
from shopsearch.sessions.turn_types.product_base import ProductTurnType


@register
class ViewTurnType(ProductTurnType):
    name = "view"
    shows_interest = True
    schema_position = 7
    label = gettext_lazy("Opened %(product)s")
    admin_label = gettext_lazy("Opened a product")
    is_shareable = False
