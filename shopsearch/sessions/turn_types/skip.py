"""The user declines the current prompt."""

from django.utils.translation import gettext_lazy

from shopsearch.sessions.turn_types.base import TurnType, register


@register
class SkipTurnType(TurnType):
    name = "skip"
    schema_position = 10
    label = gettext_lazy("Skipped")
    admin_label = gettext_lazy("Skip")
