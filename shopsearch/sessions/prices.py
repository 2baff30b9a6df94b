"""Format prices for the active language."""

from decimal import Decimal
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import format_currency, get_currency_precision
from django.utils.translation import get_language


def format_price(amount: Decimal | float, currency: str) -> str:
    return _format_amount(Decimal(str(amount)), currency, get_language() or "en")


def serialize_price(amount: Decimal, currency: str) -> dict[str, str]:
    precision = max(2, get_currency_precision(currency))
    text = format_price(amount, currency)
    return {"amount": f"{amount:.{precision}f}", "currency": currency, "text": text}


@lru_cache(maxsize=8192)
def _format_amount(amount: Decimal, currency: str, language: str) -> str:
    return format_currency(amount, currency, locale=_get_locale(language))


@lru_cache(maxsize=128)
def _get_locale(language: str) -> Locale:
    try:
        return Locale.parse(language, sep="-")
    except UnknownLocaleError, ValueError:  # `LANGUAGES` can contain codes that Babel lacks.
        return Locale("en")
