"""The base class for turns with an uploaded image."""

import math
from contextlib import suppress
from typing import Any

from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext_lazy
from PIL import Image

from shopsearch.conf import settings
from shopsearch.core.vision.decode_budget import ALWAYS_DECODABLE_SIDE
from shopsearch.core.vision.decoding import InvalidImageError
from shopsearch.exceptions import InvalidRequestError, QueryWorkerUnavailableError
from shopsearch.models import Turn
from shopsearch.serving.query_encoding import client
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions import uploads
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.repository import load_cached_encoding, save_encoding
from shopsearch.sessions.turn_types.base import (
    Chip,
    ReferenceGetter,
    TurnType,
)
from shopsearch.sessions.types import Json, TurnData, UrlBuilder

_ERROR_MESSAGES = {  # By `InvalidImageError.code`.
    "unreadable": gettext_lazy("This file is not a picture, or it is damaged."),
    "too_large": gettext_lazy("This picture is too large. Reduce it to %(side)s pixels a side."),
    "blank": gettext_lazy("The drawing is blank. Draw something first."),
}


class ImageTurnType(TurnType):
    """`name` is also the name of the query encoding operation."""

    uses_encoder = has_image = True

    def decode_upload(self, data: TurnData) -> Image.Image:
        raise NotImplementedError

    def encode_image(self, image: Image.Image, context: SearchContext) -> Arrays:
        raise NotImplementedError

    def read_form(self, form: QueryDict, files: MultiValueDict[str, Any]) -> Json:
        return {**form.dict(), **files.dict()}

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        turn.input = {}

    def encode_upload(self, turn: Turn, data: TurnData, context: SearchContext) -> Image.Image:
        try:
            image = self.decode_upload(data)
            save_encoding(turn, self.get_version(context), self.encode_image(image, context))
        except InvalidImageError as error:
            max_side = min(ALWAYS_DECODABLE_SIDE, math.isqrt(settings.MAX_UPLOAD_PIXELS))
            message = str(_ERROR_MESSAGES[error.code]) % {"side": max_side}
            raise InvalidRequestError("image", message, f"image_{error.code}") from error
        return image

    def encode(self, turn: Turn, context: SearchContext) -> Arrays:
        """Recompute a stale encoding. If that fails, return {}, and the turn is ignored."""
        if turn.source_id:
            source = Turn.objects.filter(pk=turn.source_id).first()
            return self.encode(source, context) if source else {}
        encoding = load_cached_encoding(turn, self.get_version(context))
        if not encoding and (image := uploads.load_image(turn.image_name)):
            with suppress(QueryWorkerUnavailableError, InvalidImageError):
                encoding = self.encode_image(image, context)
                save_encoding(turn, self.get_version(context), encoding)
                uploads.delete_rendering(turn)
        return encoding

    def get_version(self, context: SearchContext) -> str:
        return client.get_version(self.name, context.catalog)

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        path = self.get_path(turn, turn.image_name, context)
        return {**turn.input, "image": path and build_url(path)}

    def get_chip(self, turn: Turn, context: SearchContext) -> Chip:
        return Chip(self.get_label(turn, context), self.get_path(turn, turn.image_name, context))

    def get_path(self, turn: Turn, name: str, context: SearchContext) -> str | None:
        is_visible = name and (self.shares_image or not context.is_shared)
        return uploads.get_upload_path(turn, name) if is_visible else None
