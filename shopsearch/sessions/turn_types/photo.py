"""Query by photo."""

from collections.abc import Sequence

from django.utils.translation import gettext_lazy
from PIL import Image
from rest_framework import serializers

from shopsearch.core.ranking.likelihoods import (
    Evidence,
    PhotoEvidence,
)
from shopsearch.models import Turn
from shopsearch.serving.query_encoding import client
from shopsearch.serving.query_encoding.operations import FEATURES_KEY, Arrays
from shopsearch.sessions import uploads
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.serializers import (
    CropField,
    RequestSerializer,
    ResponseSerializer,
    UploadField,
    build_url_field,
)
from shopsearch.sessions.turn_types.base import (
    ReferenceGetter,
    register,
)
from shopsearch.sessions.turn_types.image_base import ImageTurnType
from shopsearch.sessions.types import TurnData


class PhotoTurnSerializer(RequestSerializer):
    """A photo of the product, or of one like it."""

    image = UploadField()
    crop = CropField()


class PhotoTurnResponseSerializer(ResponseSerializer):
    image = build_url_field("Null in a shared search.")
    crop = serializers.CharField(allow_null=True)


@register
class PhotoTurnType(ImageTurnType):
    name = "photo"
    schema_position = 2
    label = admin_label = gettext_lazy("Photo")
    explanations = {PhotoEvidence.name: gettext_lazy("Looks like your photo")}
    request_serializer = PhotoTurnSerializer
    response_serializer = PhotoTurnResponseSerializer

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        crop = data.get("crop")
        turn.input = {"crop": ",".join(f"{edge:g}" for edge in crop) if crop else None}

    def decode_upload(self, data: TurnData) -> Image.Image:
        return uploads.decode_photo(data["image"], data.get("crop"))

    def encode_image(self, image: Image.Image, context: SearchContext) -> Arrays:
        return client.encode_photo(context.index, context.catalog, image)

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        return [PhotoEvidence(encoding[FEATURES_KEY].tobytes())] if encoding else []
