"""The user selects the closest of several products, and the prompt that requests it."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from shopsearch.core.ranking.likelihoods import (
    Evidence,
    PickEvidence,
)
from shopsearch.exceptions import InvalidRequestError
from shopsearch.models import Turn
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.serializers import (
    NameField,
    ProductSerializer,
    ResponseSerializer,
)
from shopsearch.sessions.turn_types.base import (
    PromptPresenter,
    ReferenceGetter,
    register,
)
from shopsearch.sessions.turn_types.product_base import (
    ProductFeedbackTurnType,
    ProductTurnResponseSerializer,
    ProductTurnSerializer,
)
from shopsearch.sessions.types import Json, TurnData, UrlBuilder

MAX_OPTION_COUNT = 100


class PickTurnSerializer(ProductTurnSerializer):
    """`product` is the closest in `among`, or null for none of them."""

    product = NameField(allow_null=True)
    among = serializers.ListField(child=NameField(), min_length=1, max_length=MAX_OPTION_COUNT)


class PickTurnResponseSerializer(ProductTurnResponseSerializer):
    among = serializers.ListField(child=serializers.CharField())


class PickPromptSerializer(ResponseSerializer):
    """Answer it with a `pick` turn among these products."""

    products = ProductSerializer(many=True)


class PickPromptPresenter(PromptPresenter):
    name = "pick"
    schema_position = 1
    text = gettext_lazy("Which of these is closest?")
    tab_label = gettext_lazy("Pick")
    admin_label = gettext_lazy("Pick the closest")
    icon_path = "M4 4h6v6H4zm10 0h6v6h-6zM4 14h6v6H4zm10 0h6v6h-6z"
    response_serializer = PickPromptSerializer


@register
class PickTurnType(ProductFeedbackTurnType):
    name = "pick"
    schema_position = 4
    label = gettext_lazy("Closest: %(product)s")
    admin_label = gettext_lazy("Pick")
    explanations = {PickEvidence.name: gettext_lazy("Close to what you picked")}
    prompts = (PickPromptPresenter(),)
    request_serializer = PickTurnSerializer
    response_serializer = PickTurnResponseSerializer

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        product_id, option_ids = data["product"], list(dict.fromkeys(data["among"]))
        if product_id is not None:
            context.validate_product(product_id)
            if product_id not in option_ids:
                message = _("It must be one of the products in “among”.")
                raise InvalidRequestError("product", message)
        # An option can become hidden between the prompt and the answer.
        option_ids = context.products.get_visible_ids(option_ids, context.rules.hidden_ids)
        if not option_ids:
            raise InvalidRequestError("among", _("There is no such product."))
        turn.input = {"product": product_id, "among": option_ids}

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        rows = {id: context.products.get_row(id) for id in turn.input["among"]}
        shown_rows = tuple(dict.fromkeys(row for row in rows.values() if row is not None))
        picked_row = rows.get(turn.input["product"])
        if not shown_rows or (picked_row is None and turn.input["product"] is not None):
            return []
        return [PickEvidence(picked_row, shown_rows, context.profile.pick_model)]

    def get_listed_ids(self, turn: Turn) -> list[str]:
        return list(turn.input["among"])

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        if turn.input["product"] is None:
            return _("None of those")
        return super().get_label(turn, context)

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        option_ids = context.products.get_visible_ids(turn.input["among"], context.rules.hidden_ids)
        return {**super().serialize(turn, context, build_url), "among": option_ids}
