"""Parse prices in any locale's number format, rejecting ambiguous values."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from babel.numbers import get_currency_precision, get_currency_symbol, is_currency

from catalog.importer.records import InvalidRowError

MAX_PRICE = Decimal(10**11)
CURRENCY_BY_SYMBOL = {
    "$": "USD",
    "US$": "USD",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "R$": "BRL",
    "€": "EUR",
    "EURO": "EUR",
    "£": "GBP",
    "¥": "JPY",
    "円": "JPY",
    "元": "CNY",
    "₹": "INR",
    "RS": "INR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₴": "UAH",
    "₪": "ILS",
    "₫": "VND",
    "฿": "THB",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "FT": "HUF",
    "FR": "CHF",
    "LEI": "RON",
    "RP": "IDR",
}
PRICE = re.compile(r"([^\d.,-]*(?:(?<=[a-zA-Z])\.)?) ?([.,]?\d[\d.,' ’]*?)(?:[.,][-–])? ?([^\d,]*)")
INTEGER = re.compile(r"\d*|[1-9]\d{0,2}(?:([.,' ’])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
THOUSANDS_SEPARATORS = {"USD": ",", "GBP": ",", "INR": ",", "EUR": ".,", "BRL": "."}

type Money = tuple[Decimal, str]  # Amount and ISO 4217 currency code.


def parse_currency(label: str, default: str) -> str | None:
    """Return the ISO code for a code or symbol. `$` and `kr` mean `default` if it uses them."""
    label = label.upper().strip(" .")
    if default and label in (get_currency_symbol(default, "en")[-1], "KR" * (default[2:] == "K")):
        return default
    return CURRENCY_BY_SYMBOL.get(label) or (label if is_currency(label) else None)


def detect_decimal_separator(prices: Iterable[str]) -> str | None:
    """Return the decimal separator that all unambiguous `prices` use, or None."""
    matches = (re.search(r"([.,])\d\d?(?![\d.,])", price) for price in prices)
    separators = {match[1] for match in matches if match}
    return separators.pop() if len(separators) == 1 else None


def parse_price(value: str, default_currency: str, separator: str | None = None) -> Money:
    """Parse `value`. The decimal `separator` is used only for ambiguous values such as `1.299`."""
    text = unicodedata.normalize("NFKC", value).strip()
    error = InvalidRowError(f"The price {value[:40]!r} is not an amount such as 12.50 or 12,50 €.")
    if re.fullmatch(r"\d(\.\d+)?[eE][-+]\d\d?", text):
        text = f"{Decimal(text):.4f}"
    if len(text) >= 50 or not (match := PRICE.fullmatch(text)):
        raise error
    prefix, number, suffix = (part.strip() for part in match.groups())
    # In `$5 CAD`, the code takes precedence over the symbol.
    labels = sorted(filter(None, (prefix, suffix)), key=len)
    currencies = [parse_currency(label, default_currency) for label in labels]
    if None in currencies:
        raise error
    currency = (currencies[-1] if currencies else None) or default_currency

    if AMBIGUOUS_NUMBER.fullmatch(number):
        separator = separator or _infer_decimal_separator(currency, bool(currencies), number[-4])
        if not separator:
            raise InvalidRowError(
                f"The price {value!r} could be {number[:-4]}{number[-3:]} or about {number[:-4]}. "
                "Set the decimal separator with --decimal . or --decimal ,"
            )
    else:
        matches = re.findall("[.,]", number)
        separator = matches[-1] if matches and matches.count(matches[-1]) == 1 else "none"
    integer_part, _, fraction = number.partition(separator)
    if not INTEGER.fullmatch(integer_part) or not re.fullmatch(r"\d*", fraction):
        raise error
    amount = Decimal(re.sub(r"\D", "", integer_part) + "." + (fraction or "0"))
    if amount >= MAX_PRICE:
        raise InvalidRowError(f"The price {value!r} must be below {MAX_PRICE:,}.")
    return amount.quantize(Decimal("0.001")), currency


def _infer_decimal_separator(currency: str, is_explicit: bool, separator: str) -> str | None:
    """Infer from `currency` alone. Return "none" if `separator` groups thousands."""
    if get_currency_precision(currency) == 3:
        return "."
    groups_thousands = is_explicit and separator in THOUSANDS_SEPARATORS.get(currency, "")
    return "none" if groups_thousands or get_currency_precision(currency) == 0 else None
