"""Serializers for query strings, headers and the body that creates a session."""

from collections import defaultdict
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from shopsearch.core.dialogue import PROMPT_KINDS
from shopsearch.core.ranking.results import PAGE_SIZE
from shopsearch.sessions.serializers import (
    FacetsField,
    IndexNameField,
    NameField,
    QueryTextField,
    RequestSerializer,
)
from shopsearch.sessions.turn_types.filter import FilterSerializer, PriceBoundsSerializer
from shopsearch.sessions.types import PageParams

MAX_PAGE_SIZE = 100
MAX_SUGGESTIONS = 20
SORT_ORDERS = ("relevance", "price", "-price")


def _build_prompt_kinds_field(help_text: str) -> serializers.ListField:
    child = serializers.ChoiceField(PROMPT_KINDS)
    return serializers.ListField(child=child, required=False, max_length=16, help_text=help_text)


@extend_schema_serializer(component_name="Start")
class CreateSessionSerializer(RequestSerializer):
    index = IndexNameField()
    text = QueryTextField(required=False, allow_blank=True)
    exact = serializers.BooleanField(required=False, help_text="Do not correct the spelling.")
    product = NameField(required=False, help_text="Start with a `like` of this product.")
    filter = FilterSerializer(required=False)
    prompts = _build_prompt_kinds_field(
        "The kinds of prompt that this client can show; by default, all."
    )
    turns = serializers.IntegerField(
        required=False, min_value=0, max_value=10**6, help_text="The number of turns to copy."
    )

    def get_fields(self) -> dict[str, Any]:
        share = serializers.UUIDField(required=False, help_text="The `share` of a search to copy.")
        return {**super().get_fields(), "from": share}


class IdempotencyKeySerializer(RequestSerializer):
    def get_fields(self) -> dict[str, Any]:
        return {"Idempotency-Key": NameField(allow_blank=True)}


class PageQuerySerializer(RequestSerializer):
    offset = serializers.IntegerField(default=0, min_value=0, max_value=10**9)
    limit = serializers.IntegerField(default=PAGE_SIZE, min_value=1, max_value=MAX_PAGE_SIZE)
    sort = serializers.ChoiceField(SORT_ORDERS, default="relevance")

    @classmethod
    def parse_page(cls, query: Any) -> PageParams:
        params = cls.parse(query)
        return PageParams(prompt_kind=params.pop("kind", None), **params)


class PromptQuerySerializer(RequestSerializer):
    kind = serializers.ChoiceField(
        PROMPT_KINDS, required=False, help_text="The kind of prompt the shopper prefers."
    )


class StateQuerySerializer(PageQuerySerializer, PromptQuerySerializer):
    pass


class ProductQuerySerializer(RequestSerializer):
    product = NameField()


class FilterQuerySerializer(PriceBoundsSerializer):
    index = IndexNameField()
    facet = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        required=False,
        help_text="`name:value`, once for each value.",
    )

    def validate_facet(self, pairs: list[str]) -> dict[str, list[str]]:
        facets = defaultdict(list)
        for name, colon, value in (pair.partition(":") for pair in pairs):
            if not colon:
                raise serializers.ValidationError(_("Write it as name:value."))
            facets[name].append(value)
        validated_facets: dict[str, list[str]] = FacetsField().run_validation(facets)
        return validated_facets


class SearchQuerySerializer(FilterQuerySerializer):
    q = QueryTextField(required=False, allow_blank=True, help_text="As in a `text` turn.")
    exact = serializers.BooleanField(required=False, help_text="Do not correct the spelling.")
    like = NameField(required=False, help_text="A product's id, as in a `like` turn.")
    prompts = _build_prompt_kinds_field(
        "Choose a prompt among these kinds; by default, choose none."
    )


class SimilarQuerySerializer(FilterQuerySerializer, ProductQuerySerializer):
    pass


class SuggestionsQuerySerializer(RequestSerializer):
    index = IndexNameField()
    q = QueryTextField(allow_blank=True, help_text="The incomplete query text.")
    limit = serializers.IntegerField(default=8, min_value=1, max_value=MAX_SUGGESTIONS)
