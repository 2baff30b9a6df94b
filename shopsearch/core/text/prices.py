"""Extract price bounds from query text."""

import re
from collections.abc import Callable

from shopsearch.core.text.cldr import CURRENCY, UNIT
from shopsearch.core.text.patterns import build_pattern

AROUND_TOLERANCE = 0.2  # "around 100" means 80 to 120

# A space separates thousands only in "1 000" or "2 500": "iphone 15 800 €" has two numbers.
_NUMBER = r"(?:\d{1,3}(?:[.,']\d{3}){1,3}|\d\s[05]00|\d{1,12})(?:[.,]\d{1,2})?(?![.,]?\d)"
# Each amount is first rewritten as a marker, so that the long currency and unit patterns are
# compiled once. The marker is a private-use character for the amount's index, then its kind.
_AMOUNT = re.compile(
    rf"(?P<prefix>(?:(?<![^\W\d])|(?=\W)){CURRENCY}\s*)?(?<![\d/])(?<!\d[.,])(?P<number>{_NUMBER})(?:,-)?"
    rf"(?:(?(prefix)(?!)|(?P<suffix>\s*{CURRENCY}(?!\d)))|(?![\w/])(?(prefix)|(?!\s*{UNIT})))",
    re.IGNORECASE,
)
_FIRST_INDEX, _PLAIN, _WITH_CURRENCY = 0xF0000, "\ue000", "\ue001"
_INDEX = "[\U000f0000-\U000ffffd]"
_MARKER = re.compile(f"({_INDEX})[{_PLAIN}{_WITH_CURRENCY}]")


def _match_price(group_name: str, requires_currency: bool = False) -> str:
    kinds = _WITH_CURRENCY if requires_currency else _PLAIN + _WITH_CURRENCY
    return f"(?P<{group_name}>{_INDEX})[{kinds}]"


_TO = rf"\s*(?:[-–]|{build_pattern('up_to')})\s*"
_FROM = rf"(?:{build_pattern('between', 'between_with_currency')}\s+)?"
_PRICE_PATTERNS = [
    re.compile(rf"(?<![\w-]){pattern}", re.IGNORECASE)
    for pattern in (
        rf"{build_pattern('between')}\s+{_match_price('low')}{_TO}{_match_price('high')}",
        rf"{_FROM}{_match_price('low', True)}{_TO}{_match_price('high')}",
        rf"{_FROM}{_match_price('low')}{_TO}{_match_price('high', True)}",
        # One pattern, so that the leftmost phrase wins: "not under" contains "under".
        rf"(?:{build_pattern('below')}\s*{_match_price('high')}"
        # "AB1234" is a product code.
        rf"|(?!ab{_INDEX}{_PLAIN}){build_pattern('above')}\s*{_match_price('low')})",
        rf"<=?\s*{_match_price('high')}",
        rf">=?\s*{_match_price('low')}",
        rf"{_match_price('high', True)}\s*{build_pattern('or_less')}\b",
        rf"{_match_price('low', True)}\s*(?:\+|{build_pattern('or_more')}\b)",
        rf"{build_pattern('around')}\s*{_match_price('center', True)}",
        rf"{build_pattern('above_with_currency')}\s*{_match_price('low', True)}",
        rf"{build_pattern('below_with_currency')}\s*{_match_price('high', True)}",
        _match_price("budget", True),
    )
]


def extract_prices(
    text: str, is_name: Callable[[str], bool]
) -> tuple[str, float | None, float | None]:
    """Return `text` with each price bound replaced by a comma, the minimum and the maximum.

    A clause for which `is_name` is true remains text. `text` has no private-use characters.
    """
    amounts: list[re.Match[str]] = []
    bounds: dict[str, float] = {}

    def mark_amount(match: re.Match[str]) -> str:
        amounts.append(match)
        kind = _WITH_CURRENCY if match["prefix"] or match["suffix"] else _PLAIN
        return chr(_FIRST_INDEX + len(amounts) - 1) + kind

    def restore_amounts(marked: str) -> str:
        return _MARKER.sub(lambda match: amounts[ord(match[1]) - _FIRST_INDEX][0], marked)

    def replace_clause(match: re.Match[str]) -> str:
        if is_name(clause := restore_amounts(match[0])):
            return clause
        for name, index in match.groupdict().items():
            if index:
                bounds[name] = _parse_number(amounts[ord(index) - _FIRST_INDEX]["number"])
        return ","

    text = _AMOUNT.sub(mark_amount, text)
    for pattern in _PRICE_PATTERNS if amounts else ():
        text = pattern.sub(replace_clause, text)
    low, high = bounds.get("low"), bounds.get("high", bounds.get("budget"))
    if center := bounds.get("center"):
        low, high = (round(center * (1 + sign * AROUND_TOLERANCE), 2) for sign in (-1, 1))
    if low is not None and high is not None and low > high:
        low, high = high, low
    return restore_amounts(text), low, high


def _parse_number(number: str) -> float:
    """Parse `number`. Any separator marks thousands before 3 digits, and decimals before fewer."""
    integer, decimals = re.fullmatch(r"(.+?)(?:[.,](\d{1,2}))?", number).groups("0")  # type: ignore[union-attr]
    return float(re.sub(r"\D", "", integer) + "." + decimals)
