"""Patterns for currencies and units of measurement, from CLDR's data for the query languages."""

import re
from collections.abc import Iterator

from babel import Locale

from shopsearch.core.text.patterns import (
    FILLER,
    LANGUAGES,
    build_pattern,
    get_phrases,
    join_patterns,
)

_CURRENCY_CODES = (
    *("EUR", "USD", "GBP", "CHF", "CAD", "AUD", "NZD", "MXN"),
    *("SEK", "DKK", "NOK", "PLN", "CZK", "JPY", "INR"),
)
_UNITS = {
    "length": "millimeter centimeter meter kilometer inch foot",
    "mass": "milligram gram kilogram ounce",
    "volume": "milliliter centiliter liter gallon",
    "digital": "megabyte gigabyte terabyte",
    "duration": "hour day week month year",
    "power": "watt kilowatt",
    "electric": "volt ampere",
    "frequency": "hertz",
}
# Unit names that are more often a word of a price clause: "To" is French for terabyte.
_CONNECTOR = re.compile(f"{FILLER}|{build_pattern('up_to', 'or', 'and')}", re.IGNORECASE)
_LOCALES = [Locale.parse(language) for language in LANGUAGES]


def _iter_currency_names() -> Iterator[str]:
    for code in _CURRENCY_CODES:
        yield code
        for locale in _LOCALES:
            yield locale.currency_symbols.get(code, code)
            # Babel has no public accessor for all plural forms of a currency or a unit.
            yield from locale._data["currency_names_plural"].get(code, {}).values()


def _iter_unit_names() -> Iterator[str]:
    unit_ids = [f"{kind}-{name}" for kind, names in _UNITS.items() for name in names.split()]
    for locale in _LOCALES:
        for unit_id in unit_ids:
            for width in ("long", "short"):
                forms = locale._data["unit_patterns"].get(unit_id, {}).get(width, {})
                for name in (form.replace("{0}", "").strip() for form in forms.values()):
                    if len(name) > 1 and not _CONNECTOR.fullmatch(name):
                        yield name


def _join_names(names: Iterator[str], key: str) -> str:
    escaped = (" ".join(map(re.escape, name.lower().split())) for name in names)
    return join_patterns([*escaped, *get_phrases(key)])


# A name ends at a word boundary or a digit, as in "EUR50".
CURRENCY = rf"(?:[€$£¥₹]|{_join_names(_iter_currency_names(), 'currencies')}(?![^\W\d]))"
UNIT = rf"""(?:["”%°]|in(?!\s+[^\W\d])(?!\w)|{_join_names(_iter_unit_names(), "units")}(?!\w))"""
