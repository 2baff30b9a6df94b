"""The user selects one of a facet's values, and the prompt that requests it."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from shopsearch.core.index.catalog import COLOR_FACET_NAMES
from shopsearch.core.ranking.likelihoods import Evidence, FacetEvidence
from shopsearch.core.text.parser import ParsedQuery
from shopsearch.core.vision.color_names import BASIC_COLORS
from shopsearch.exceptions import InvalidRequestError
from shopsearch.models import Turn
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.filters import CATEGORY_FACET_NAMES, get_facet_label, get_value_label
from shopsearch.sessions.serializers import (
    NameField,
    RequestSerializer,
    ResponseSerializer,
    build_url_field,
)
from shopsearch.sessions.turn_types.base import (
    Chip,
    PromptPresenter,
    ReferenceGetter,
    TurnType,
    register,
)
from shopsearch.sessions.types import Json, TurnData, UrlBuilder

MAX_OPTION_COUNT = 50


class FacetTurnSerializer(RequestSerializer):
    """One of the values offered, or null for none of them. It ranks, and filters nothing out."""

    facet = NameField()
    value = NameField(allow_null=True)
    among = serializers.ListField(child=NameField(), min_length=1, max_length=MAX_OPTION_COUNT)


class FacetTurnResponseSerializer(ResponseSerializer):
    facet = serializers.CharField()
    value = serializers.CharField(allow_null=True)
    among = serializers.ListField(child=serializers.CharField())


class FacetOptionSerializer(ResponseSerializer):
    value = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    image = build_url_field("A typical product with this value.")
    swatch = serializers.CharField(allow_null=True, help_text='A CSS color, as "#cf242c".')


class FacetPromptSerializer(ResponseSerializer):
    """Answer it with a `facet` turn among these options' values."""

    facet = serializers.CharField()
    options = FacetOptionSerializer(many=True)


class FacetPromptPresenter(PromptPresenter):
    name = "facet"
    tab_label = gettext_lazy("Choose")
    admin_label = gettext_lazy("Choose a colour, type or feature")
    icon_path = "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01"
    response_serializer = FacetPromptSerializer

    def is_available(self, context: SearchContext) -> bool:
        return bool(context.catalog.facet_table.value_counts)

    def serialize(self, prompt: Json, context: SearchContext, build_url: UrlBuilder) -> Json:
        name, options = prompt["facet"], []
        is_color = name.casefold() in COLOR_FACET_NAMES
        for value, product_id in zip(prompt["options"], prompt["products"], strict=True):
            image_path = context.products.get_image_path(context.get_product(product_id))
            swatch = (
                BASIC_COLORS.get(value.casefold().replace("grey", "gray")) if is_color else None
            )
            label = get_value_label(context.index, name, value)
            image = image_path and build_url(image_path)
            options.append({"value": value, "label": label, "image": image, "swatch": swatch})
        return {"text": _get_question(context, name, is_color), "facet": name, "options": options}


def _get_question(context: SearchContext, name: str, is_color: bool) -> str:
    if is_color:
        return _("Which colour?")
    if name.casefold() in CATEGORY_FACET_NAMES:
        return _("Which type?")
    return _("%(facet)s: which of these?") % {"facet": get_facet_label(context.index, name)}


@register
class FacetTurnType(TurnType):
    name = "facet"
    admin_label = gettext_lazy("Chose a value")
    explanations = {FacetEvidence.name: gettext_lazy("Fits your answers")}
    prompts = (FacetPromptPresenter(),)
    request_serializer = FacetTurnSerializer
    response_serializer = FacetTurnResponseSerializer

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        options = list(dict.fromkeys(data["among"]))
        counts = context.products.apply_filter(context.hidden_ids).facet_counts.get(data["facet"])
        if not counts:
            raise InvalidRequestError("facet", _("There is no such facet."))
        if data["value"] not in (None, *options):
            raise InvalidRequestError("value", _("It must be one of the values in “among”."))
        # An option can lose its last product between the prompt and the answer.
        if dict(counts).keys().isdisjoint(options):
            raise InvalidRequestError("among", _("No product has any of these values."))
        turn.input = {"facet": data["facet"], "value": data["value"], "among": options}

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        return [FacetEvidence(turn.input["facet"], turn.input["value"], tuple(turn.input["among"]))]

    def is_replaced_by(self, turn: Turn, query: ParsedQuery) -> bool:
        return query.changes_color and turn.input["facet"].casefold() in COLOR_FACET_NAMES

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        name, value = turn.input["facet"], turn.input["value"]
        if value is None:
            return _("%(facet)s: none of those") % {"facet": get_facet_label(context.index, name)}
        return get_value_label(context.index, name, value)

    def get_chip(self, turn: Turn, context: SearchContext) -> Chip:
        return Chip(self.get_label(turn, context))
