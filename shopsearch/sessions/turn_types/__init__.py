"""The registry of turn types. Every module of this package is imported, and may `@register` one."""

from importlib import import_module
from operator import attrgetter
from pkgutil import iter_modules
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from rest_framework import serializers

from shopsearch.sessions.serializers import RequestSerializer, SeenField
from shopsearch.sessions.turn_types.base import registered_types
from shopsearch.sessions.types import TurnInput

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

_sort_key = attrgetter("schema_position", "name")
TURN_TYPES = {turn_type.name: turn_type for turn_type in sorted(registered_types, key=_sort_key)}
_presenters = [presenter for turn_type in registered_types for presenter in turn_type.prompts]
PROMPT_PRESENTERS = {presenter.name: presenter for presenter in sorted(_presenters, key=_sort_key)}


class TurnEnvelopeSerializer(RequestSerializer):
    """The fields that every type of turn has."""

    kind = serializers.ChoiceField(list(TURN_TYPES))
    seen = SeenField()


def parse_turn(body: Any, idempotency_key: str | None = None) -> TurnInput:
    """Validate an API request `body` with the serializer for its `kind`."""
    envelope = TurnEnvelopeSerializer.parse(body)
    data = TURN_TYPES[envelope["kind"]].request_serializer.parse(body)
    return TurnInput(envelope["kind"], data, idempotency_key, seen_ids=envelope.get("seen", ()))


def parse_turn_form(
    form: QueryDict, files: MultiValueDict[str, UploadedFile], idempotency_key: str | None = None
) -> TurnInput:
    envelope = TurnEnvelopeSerializer.parse(form)
    return parse_turn(
        TURN_TYPES[envelope["kind"]].read_form(form, files) | envelope, idempotency_key
    )
