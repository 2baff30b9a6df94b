"""Serializers that only define OpenAPI components. `sessions.presentation` builds the data."""

from typing import Any

from drf_spectacular.utils import (
    PolymorphicProxySerializer,
    extend_schema_field,
    extend_schema_serializer,
)
from rest_framework import serializers as s

from shopsearch.api.exception_handler import STATUS_BY_CODE
from shopsearch.core.dialogue import PROMPT_KINDS
from shopsearch.sessions.serializers import (
    ProductSerializer,
    ResponseSerializer,
    SeenField,
    build_url_field,
)
from shopsearch.sessions.turn_types import PROMPT_PRESENTERS, TURN_TYPES
from shopsearch.sessions.turn_types.filter import ActiveFilterSerializer


def _build_union(name: str, suffix: str, serializers: dict[str, Any], **extra_fields: Any) -> Any:
    """Return a union of `serializers`, discriminated by `kind`, each with `extra_fields` added."""

    def build_variant(kind: str, base: type) -> Any:
        component_name = f"{kind.title()}{suffix}"
        attributes = {"kind": s.ChoiceField([kind]), **extra_fields, "__doc__": base.__doc__}
        variant = type(component_name, (base,), attributes)
        return extend_schema_serializer(component_name=component_name)(variant)

    variants = {kind: build_variant(kind, base) for kind, base in serializers.items()}
    return PolymorphicProxySerializer(name, variants, "kind")


def _build_union_field(union: Any, **options: Any) -> Any:
    return extend_schema_field(union)(type("UnionField", (s.JSONField,), {}))(**options)


PROMPT_UNION = _build_union(
    "Prompt",
    "Prompt",
    {kind: presenter.response_serializer for kind, presenter in PROMPT_PRESENTERS.items()},
    text=s.CharField(),
)
TURN_UNION = _build_union(
    "Turn",
    "Turn",
    {kind: turn_type.response_serializer for kind, turn_type in TURN_TYPES.items()},
    id=s.IntegerField(),
    label=s.CharField(),
)
JSON_TURN_UNION = _build_union(
    "NewTurn",
    "Turn",
    {kind: type_.request_serializer for kind, type_ in TURN_TYPES.items() if not type_.has_image},
    seen=SeenField(),
)


@extend_schema_serializer(component_name="PictureTurn")
class ImageTurnSerializer(ResponseSerializer):
    """A single schema, since client generators do not support a union of multipart bodies."""

    def get_fields(self) -> dict[str, Any]:
        image_types = [turn_type for turn_type in TURN_TYPES.values() if turn_type.has_image]
        fields: dict[str, Any] = {"kind": s.ChoiceField([type_.name for type_ in image_types])}
        for turn_type in image_types:
            fields |= turn_type.request_serializer().get_fields()
        return fields | {"seen": SeenField()}


@extend_schema_serializer(component_name="Error")
class ErrorSerializer(ResponseSerializer):
    code = s.ChoiceField(list(STATUS_BY_CODE))
    message = s.CharField(help_text="For display, in the requested language.")

    def get_fields(self) -> dict[str, Any]:
        errors = s.DictField(
            child=s.ListField(child=s.CharField()), help_text="Errors by field name."
        )
        return {**super().get_fields(), "fields": errors}


@extend_schema_serializer(component_name="Page")
class PageSerializer(ResponseSerializer):
    count = s.IntegerField(help_text="The groups that pass the filter and match the text.")
    related_count = s.IntegerField(help_text="The other groups that pass the filter.")
    next = build_url_field()
    results = ProductSerializer(many=True)


@extend_schema_serializer(component_name="Chip")
class ChipSerializer(ResponseSerializer):
    id = s.CharField()
    kind = s.ChoiceField(list(TURN_TYPES))
    turn = s.IntegerField(allow_null=True)
    image = build_url_field()
    label = s.CharField()  # type: ignore[assignment]


@extend_schema_serializer(component_name="Attribute")
class AttributeSerializer(ResponseSerializer):
    key = s.CharField()
    more = s.CharField()
    less = s.CharField()


@extend_schema_serializer(component_name="FacetValue")
class FacetValueSerializer(ResponseSerializer):
    value = s.CharField()
    label = s.CharField()  # type: ignore[assignment]
    count = s.IntegerField()


@extend_schema_serializer(component_name="PriceRange")
class PriceRangeSerializer(ResponseSerializer):
    min = s.FloatField()
    max = s.FloatField()
    currency = s.CharField()


@extend_schema_serializer(component_name="Drop")
class FilterRelaxationSerializer(ResponseSerializer):
    """A filter to remove, and the groups that would then match."""

    chip = s.CharField()
    count = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]


@extend_schema_serializer(component_name="State")
class StateSerializer(PageSerializer):
    id = s.UUIDField(allow_null=True, help_text="The session's secret.")
    share = s.UUIDField(
        allow_null=True, help_text="For links: it allows looking at and copying the turns so far."
    )
    index = s.CharField()
    prompt = _build_union_field(PROMPT_UNION, allow_null=True)
    prompts = s.ListField(
        child=s.ChoiceField(PROMPT_KINDS), help_text="The available prompt kinds."
    )
    turns = s.ListField(child=_build_union_field(TURN_UNION))
    chips = ChipSerializer(many=True)
    attributes = AttributeSerializer(many=True)
    facets = s.DictField(child=FacetValueSerializer(many=True))
    facet_labels = s.DictField(child=s.CharField())
    filter = ActiveFilterSerializer()
    price_range = PriceRangeSerializer(allow_null=True)
    narrowing = s.FloatField(min_value=0, max_value=1)
    nothing_close = s.BooleanField()
    drop = FilterRelaxationSerializer(many=True)


@extend_schema_serializer(component_name="Reason")
class ReasonSerializer(ResponseSerializer):
    kind = s.CharField()
    text = s.CharField()
    strength = s.FloatField(min_value=0, max_value=1)


@extend_schema_serializer(component_name="Why")
class ExplanationSerializer(ResponseSerializer):
    product = ProductSerializer()
    rank = s.IntegerField(allow_null=True, help_text="From 1; null if it is filtered out.")
    reasons = ReasonSerializer(many=True)


@extend_schema_serializer(component_name="Suggestion")
class SuggestionSerializer(ResponseSerializer):
    text = s.CharField()


@extend_schema_serializer(component_name="SuggestedCategory")
class SuggestedCategorySerializer(FacetValueSerializer):
    facet = s.CharField()
    facet_label = s.CharField()
    text = s.CharField(help_text="A query for the category.")


@extend_schema_serializer(component_name="Suggestions")
class SuggestionListSerializer(ResponseSerializer):
    suggestions = SuggestionSerializer(many=True)
    categories = SuggestedCategorySerializer(many=True)
    products = ProductSerializer(many=True)
