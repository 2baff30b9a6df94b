"""Format turn kinds, durations and ratios for display."""

from django.utils.formats import number_format
from django.utils.translation import gettext as _

from shopsearch.core.attributes.routing import MIN_CALIBRATION_ANSWERS
from shopsearch.sessions.turn_types import TURN_TYPES

EMPTY_VALUE = "–"


def get_turn_label(kind: str) -> str:
    return str(TURN_TYPES[kind].admin_label) if kind in TURN_TYPES else kind


def format_duration(total_seconds: float | None) -> str:
    if total_seconds is None:
        return EMPTY_VALUE
    minutes, seconds = divmod(round(total_seconds), 60)
    if minutes >= 60:
        return _("%(h)d h %(min)d min") % {"h": minutes // 60, "min": minutes % 60}
    if minutes:
        return _("%(min)d min %(s)d s") % {"min": minutes, "s": seconds}
    return _("%(s)s s") % {"s": number_format(round(total_seconds, 1)) if seconds < 10 else seconds}


def format_ratio(count: int, total: int) -> str:
    return f"{count / total:.0%}" if total else EMPTY_VALUE


def format_reliability(reliability: float, overlap_count: int) -> str:
    return f"{reliability:.0%}" if overlap_count >= MIN_CALIBRATION_ANSWERS else _("Not known yet")
