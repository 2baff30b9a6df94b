import random
from decimal import Decimal

import pytest
from babel.numbers import format_currency

from catalog.importer.price_parser import parse_price
from catalog.importer.records import InvalidRowError


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("1.299,00 €", "1299", "EUR"),
        ("$1,299.50", "1299.5", "USD"),
        ("4.50 USD", "4.5", "USD"),
        ("52.000000", "52", "USD"),
        ("CHF 1'299.-", "1299", "CHF"),
        ("Rs. 1,29,999.00", "129999", "INR"),
        ("¥1,299", "1299", "JPY"),
        ("1.299 €", "1299", "EUR"),
        ("1.299 KWD", "1.299", "KWD"),
        ("$5 CAD", "5", "CAD"),
        (".99", "0.99", "USD"),
        ("１２.５", "12.5", "USD"),
        ("3.600E+01", "36", "USD"),
    ],
)
def test_valid_price_is_parsed(text, amount, currency):
    assert parse_price(text, "USD") == (Decimal(amount), currency)


@pytest.mark.parametrize(
    "text", ["-5", "NaN", "call us", "about 5", "5-10", "1.2.3", "12 34", "1,23.00", "9" * 20, "5k"]
)
def test_invalid_price_is_rejected(text):
    with pytest.raises(InvalidRowError, match="The price"):
        parse_price(text, "USD")


def test_localized_prices_round_trip():
    rng = random.Random(0)
    locale_pairs = "en_US:USD de_DE:EUR fr_FR:EUR en_GB:GBP de_CH:CHF en_IN:INR pt_BR:BRL pl_PL:PLN"
    for locale_pair in [*locale_pairs.split(), "nl_NL:EUR", "sv_SE:SEK", "en_CA:CAD"] * 40:
        locale, currency = locale_pair.split(":")
        amount = Decimal(rng.randrange(10 ** rng.randint(1, 9))) / 100
        text = format_currency(amount, currency, locale=locale)
        assert parse_price(text, currency) == (amount, currency), text
