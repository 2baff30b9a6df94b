"""Base classes for turns that refer to a product. A hidden product is redacted from responses."""

from django.utils.translation import gettext as _
from rest_framework import serializers

from shopsearch import presentation
from shopsearch.models import Turn
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.serializers import NameField, RequestSerializer, ResponseSerializer
from shopsearch.sessions.turn_types.base import Chip, ReferenceGetter, TurnType
from shopsearch.sessions.types import Json, TurnData, UrlBuilder


class ProductTurnSerializer(RequestSerializer):
    product = NameField()


class ProductTurnResponseSerializer(ResponseSerializer):
    product = serializers.CharField(allow_null=True, help_text="Null once it is hidden.")


class ProductTurnType(TurnType):
    """`label` has a `%(product)s` placeholder for the title."""

    request_serializer = ProductTurnSerializer
    response_serializer = ProductTurnResponseSerializer

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        context.validate_product(data["product"])
        turn.input = dict(data)

    def get_displayed_ids(self, turn: Turn) -> list[str]:
        return [] if turn.input["product"] is None else [turn.input["product"]]

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        return str(self.label) % {"product": get_product_title(turn, context)}

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        is_visible = context.get_product(turn.input["product"]) is not None
        return {**turn.input, "product": turn.input["product"] if is_visible else None}


class ProductFeedbackTurnType(ProductTurnType):
    """A product turn that affects the ranking, and therefore has a chip."""

    def get_chip(self, turn: Turn, context: SearchContext) -> Chip:
        product = context.get_product(turn.input["product"])
        image_path = None if product is None else context.products.get_image_path(product)
        return Chip(self.get_label(turn, context), image_path)


def get_product_title(turn: Turn, context: SearchContext) -> str:
    if (product := context.get_product(turn.input["product"])) is None:
        return _("a product that is no longer available")
    return presentation.get_title(context.index, product)
