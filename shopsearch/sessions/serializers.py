"""Serializer bases and fields that the turn types and the API share."""

import json
import math
from typing import Any

from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from shopsearch.conf import settings
from shopsearch.exceptions import UnknownIndexError
from shopsearch.index import ProductIndex, get_index

MAX_NAME_LENGTH = 255
MAX_FACETS = 20
MAX_FACET_VALUES = 200
MAX_SEEN_COUNT = 200
MAX_PRICE = 1e12

ResponseSerializer = serializers.Serializer[Any]


class RequestSerializer(serializers.Serializer[Any]):
    @classmethod
    def parse(cls, data: Any) -> dict[str, Any]:
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


def build_url_field(help_text: str | None = None) -> serializers.URLField:
    return serializers.URLField(allow_null=True, help_text=help_text)


class PriceSerializer(ResponseSerializer):
    amount = serializers.CharField(help_text='A decimal, as "59.00".')
    currency = serializers.CharField()
    text = serializers.CharField()


class ProductSerializer(ResponseSerializer):
    id = serializers.CharField()
    group = serializers.CharField(help_text="Variants in one group collapse into one result.")
    title = serializers.CharField()
    url = build_url_field()
    image = build_url_field("Takes `width`: 160, 320, 480 or 640.")
    price = PriceSerializer(allow_null=True)
    match = serializers.BooleanField(
        required=False,
        help_text="In results: false if the product is only related to the query text.",
    )


class NameField(serializers.CharField):
    """A product ID, attribute key or facet value. Whitespace is significant."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_NAME_LENGTH, trim_whitespace=False, **options)


class SeenField(serializers.ListField):
    def __init__(self) -> None:
        help_text = "The ids of the results that were on the shopper's screen before this turn."
        super().__init__(
            child=NameField(), max_length=MAX_SEEN_COUNT, required=False, help_text=help_text
        )


class QueryTextField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=settings.MAX_TEXT, **options)


class IndexNameField(serializers.CharField):
    def __init__(self) -> None:
        super().__init__(required=False, help_text="An index's name; by default, the first.")

    def run_validation(self, data: Any = serializers.empty) -> ProductIndex:
        try:
            return get_index(super().run_validation(data))
        except UnknownIndexError as error:
            raise serializers.ValidationError(_("There is no such index.")) from error


class PriceField(serializers.FloatField):
    def __init__(self) -> None:
        super().__init__(min_value=0, max_value=MAX_PRICE, required=False, allow_null=True)

    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not math.isfinite(price := super().to_internal_value(data)):
            self.fail("invalid")
        return price


class FacetsField(serializers.DictField):
    """`{name: [values]}`, JSON-encoded in form data."""

    child = serializers.ListField(child=NameField(), max_length=MAX_FACET_VALUES)

    def get_value(self, dictionary: Any) -> Any:
        if not hasattr(dictionary, "getlist"):
            return super().get_value(dictionary)
        try:
            return json.loads(dictionary.get(self.field_name) or "{}")
        except ValueError, RecursionError:
            return "not JSON"

    def to_internal_value(self, data: Any) -> dict[str, list[str]]:
        if isinstance(data, dict) and len(data) > MAX_FACETS:
            message = _("Filter by at most %(count)s facets.") % {"count": MAX_FACETS}
            raise serializers.ValidationError(message)
        facets: dict[str, list[str]] = super().to_internal_value(data)
        for name in facets:
            NameField().run_validation(name)
        return facets


@extend_schema_field({"type": "string", "format": "binary"})
class UploadField(serializers.FileField):
    """JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP, detected from the content."""


class CropField(serializers.CharField):
    default_error_messages = {
        "invalid": _("Give left,top,right,bottom: four fractions from 0 to 1 that enclose an area.")
    }

    def __init__(self) -> None:
        help_text = "`left,top,right,bottom` as fractions of the upright photo."
        super().__init__(required=False, allow_blank=True, max_length=200, help_text=help_text)

    def run_validation(self, data: Any = serializers.empty) -> tuple[float, ...] | None:
        if not (text := super().run_validation(data)):
            return None
        try:
            left, top, right, bottom = map(float, text.split(","))
        except ValueError:
            self.fail("invalid")
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            self.fail("invalid")
        return left, top, right, bottom
