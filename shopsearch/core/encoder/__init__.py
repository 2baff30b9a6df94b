"""The pretrained image-text embedding model."""

from shopsearch.core.encoder.download import (
    DEFAULT_ENCODER,
    EncoderUnavailable,
    pin_revision,
    resolve_model_id,
)
from shopsearch.core.encoder.loading import Encoder, ImageEncoderOutput, get_encoder, resolve_device

__all__ = [
    "DEFAULT_ENCODER",
    "Encoder",
    "EncoderUnavailable",
    "ImageEncoderOutput",
    "get_encoder",
    "pin_revision",
    "resolve_device",
    "resolve_model_id",
]
