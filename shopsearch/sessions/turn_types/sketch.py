"""Query by sketch, and the prompt that requests one."""

from collections.abc import Sequence

from django.utils.translation import gettext_lazy
from PIL import Image
from rest_framework import serializers

from shopsearch.core.ranking.likelihoods import (
    Evidence,
    SketchEvidence,
)
from shopsearch.models import Turn
from shopsearch.serving import sketch_models
from shopsearch.serving.query_encoding import client
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions import uploads
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.repository import save_encoding
from shopsearch.sessions.serializers import (
    RequestSerializer,
    ResponseSerializer,
    UploadField,
    build_url_field,
)
from shopsearch.sessions.turn_types.base import (
    PromptPresenter,
    register,
)
from shopsearch.sessions.turn_types.image_base import ImageTurnType
from shopsearch.sessions.types import Json, TurnData, UrlBuilder


class SketchTurnSerializer(RequestSerializer):
    """A sketch, which replaces any earlier sketch."""

    image = UploadField()


class SketchTurnResponseSerializer(ResponseSerializer):
    image = build_url_field()
    rendering = build_url_field("The picture generated from it.")
    can_render = serializers.BooleanField(help_text="Whether to call `render/`.")


class SketchPromptPresenter(PromptPresenter):
    name = "sketch"
    schema_position = 3
    text = gettext_lazy("Can you draw it?")
    tab_label = gettext_lazy("Draw")
    admin_label = gettext_lazy("Draw it")
    icon_path = "M4 20l1-5L16 4l4 4L9 19zm9.5-13.5 4 4"
    dialog_id = "ss-sketch"


@register
class SketchTurnType(ImageTurnType):
    name = "sketch"
    schema_position = 1
    label = admin_label = gettext_lazy("Drawing")
    explanations = {SketchEvidence.name: gettext_lazy("Has the shape of your drawing")}
    prompts = (SketchPromptPresenter(),)
    request_serializer = SketchTurnSerializer
    response_serializer = SketchTurnResponseSerializer
    replaces_previous = shares_image = True

    def decode_upload(self, data: TurnData) -> Image.Image:
        return uploads.decode_sketch(data["image"])

    def encode_image(self, image: Image.Image, context: SearchContext) -> Arrays:
        return client.encode_sketch(context.index, context.catalog, image)

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        if not encoding:
            return []
        return [sketch_models.build_evidence(context.index, context.catalog, encoding)]

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        is_trained = sketch_models.can_render(context.index, context.catalog)
        path = self.get_path(turn, turn.rendering_name, context)
        return {
            **super().serialize(turn, context, build_url),
            "rendering": path and build_url(path),
            "can_render": is_trained and not turn.rendering_name,
        }

    def render_image(self, turn: Turn, context: SearchContext) -> None:
        """Store the generated image and the extended encoding, unless `turn` already has them."""
        index, catalog = context.index, context.catalog
        encoding = self.encode(turn, context)
        if turn.rendering_name or not encoding or not sketch_models.can_render(index, catalog):
            return
        image = uploads.load_image(turn.image_name)
        if image and (result := client.render_sketch(index, catalog, image, encoding)):
            rendering, encoding = result
            save_encoding(turn, self.get_version(context), encoding)
            uploads.save_rendering(turn, rendering)
