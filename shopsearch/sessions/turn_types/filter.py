"""A facet and price filter, which replaces the previous filter."""

import json
from typing import Any

from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from shopsearch.core.index.filtering import Filter
from shopsearch.exceptions import InvalidRequestError
from shopsearch.models import Turn
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.filters import get_filter_parts, parse_filter, serialize_filter
from shopsearch.sessions.serializers import (
    FacetsField,
    PriceField,
    RequestSerializer,
    ResponseSerializer,
)
from shopsearch.sessions.turn_types.base import ReferenceGetter, TurnType, register
from shopsearch.sessions.types import Json, TurnData

FACET_PREFIX = "facet."  # Of a facet's field name in the storefront's form.
# Every state repeats all filter turns, so their total size is limited. A small filter is always
# accepted, so that the user can still clear or replace the filter.
MAX_TOTAL_FILTER_LENGTH = 256_000
SMALL_FILTER_LENGTH = 1_000
MAX_LABEL_VALUES = 12


class PriceBoundsSerializer(RequestSerializer):
    min_price = PriceField()
    max_price = PriceField()

    def validate(self, attrs: Json) -> Json:
        min_price, max_price = attrs.get("min_price"), attrs.get("max_price")
        if min_price is not None and max_price is not None and min_price > max_price:
            raise serializers.ValidationError({"min_price": _("It is above the highest price.")})
        return attrs


class FilterSerializer(PriceBoundsSerializer):
    """One in-stock variant must match all `facets` (OR within each) and the price bounds."""

    facets = FacetsField(required=False)


class FilterTurnResponseSerializer(ResponseSerializer):
    facets = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    min_price = serializers.FloatField(allow_null=True)
    max_price = serializers.FloatField(allow_null=True)


@extend_schema_serializer(component_name="FilterInForce")
class ActiveFilterSerializer(FilterTurnResponseSerializer):
    pass


@register
class FilterTurnType(TurnType):
    name = "filter"
    schema_position = 9
    admin_label = gettext_lazy("Filter")
    request_serializer = FilterSerializer
    response_serializer = FilterTurnResponseSerializer

    def read_form(self, form: QueryDict, files: MultiValueDict[str, Any]) -> Json:
        facets = {
            name.removeprefix(FACET_PREFIX): values
            for name, values in form.lists()
            if name.startswith(FACET_PREFIX)
        }
        return {**super().read_form(form, files), "facets": facets}

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        filter, catalog = parse_filter(data), context.catalog
        facet_values = catalog.cache.get_or_compute("facet values", catalog.get_facet_values)
        # An active facet stays valid after it leaves the index, so that the others can be edited.
        for name in filter.facets.keys() - facet_values.keys() - context.filter.facets.keys():
            raise InvalidRequestError("facets", _("There is no facet “%(name)s”.") % {"name": name})
        turn.input = serialize_filter(filter)
        if (length := _get_input_length(turn)) > SMALL_FILTER_LENGTH:
            length += sum(_get_input_length(t) for t in context.turns if t.kind == self.name)
            if length > MAX_TOTAL_FILTER_LENGTH:
                message = _("This search has too many filter values. Choose fewer, or start again.")
                raise InvalidRequestError("facets", message)

    def update_filter(self, turn: Turn, filter: Filter) -> Filter:
        return parse_filter(turn.input)

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        filter = parse_filter(turn.input)
        parts = get_filter_parts(filter, context.products, MAX_LABEL_VALUES)
        ellipsis = "…" if sum(map(len, filter.facets.values())) > MAX_LABEL_VALUES else ""
        return ", ".join(part.label for part in parts) + ellipsis or _("No filters")


def _get_input_length(turn: Turn) -> int:
    return len(json.dumps(turn.input, ensure_ascii=False))
