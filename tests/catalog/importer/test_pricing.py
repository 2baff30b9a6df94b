from datetime import date
from decimal import Decimal

import pytest

from catalog.importer import sale_dates


def test_ambiguous_price_uses_detected_or_explicit_separator(parse_catalog):
    ambiguous_csv = "id;title;price\na;A;1.299\nb;B;7\n"
    assert "--decimal" in str(parse_catalog(ambiguous_csv).warnings[0])
    assert parse_catalog(ambiguous_csv, decimal_separator=".").records[0].price == Decimal("1.299")
    assert parse_catalog(ambiguous_csv + "c;C;12,50\n").records[0].price == 1299


def test_currency_is_read_from_cell_column_or_heading(parse_catalog):
    records = parse_catalog(
        "id,title,Price (EUR),currency\na,A,1,\nb,B,1,GBP\nc,C,1 JPY,\n"
    ).records
    assert [record.currency for record in records] == ["EUR", "GBP", "JPY"]


@pytest.mark.parametrize(
    ("period", "price"),
    [("", 8), ("2001-01-01T00:00Z/2999-01-01T00:00Z", 8), ("2001-01-01/2002-01-01", 10)],
)
def test_sale_price_applies_only_within_sale_period(parse_catalog, period, price):
    text = f"id,title,price,sale_price,sale_price_effective_date\na,A,10,8,{period}\n"
    assert parse_catalog(text).records[0].price == price


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("Variant Price,Price / EURO,Compare At Price / EURO", "40,36,", (40, "GBP")),
        ("Variant Price,Price / EURO", "30,", (30, "GBP")),
        ("Price (EUR),Price (USD)", "5,6", (5, "EUR")),
        ("Price (EUR),Price (USD)", ",6", (6, "USD")),
        ("Price (EUR),Price (GBP)", "5,4", (4, "GBP")),
        ("Price,Cost price (USD)", "5,2", (5, "GBP")),
        ("Price (EUR),Sale price (USD)", "5,4", (5, "EUR")),
        ("Price (EUR),Sale price (USD),Sale price (EUR)", "5,4,3", (3, "EUR")),
    ],
)
def test_price_has_currency_of_its_column(parse_catalog, headings, cells, expected):
    [record] = parse_catalog(f"id,title,{headings}\na,A,{cells}\n", default_currency="GBP").records
    assert (record.price, record.currency) == expected


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("Variant Price,Variant Compare At Price", "8,10", (8, 10)),
        ("Price,Compare-at price", "8,8", (8, None)),
        ("Price,Compare-at price", "8,0.00", (8, None)),
        ("Price,Compare-at price", "8,n/a", (8, None)),
        ("Price,Compare At Price / EURO", "8,10", (8, None)),
        ("Price (EUR),List price (USD)", "8,10", (8, None)),
        ("Regular price,Sale price", "10,8", (8, 10)),
        ("Regular price,Price", "10,8", (8, 10)),
        ("List price,Sale price", "10,8", (8, 10)),
        ("List price", "10", (10, None)),
        ("price,special_price,special_price_to_date", "10,8,2001-01-01", (10, None)),
        ("price,special_price,special_price_to_date", "10,8,36900", (10, None)),
        ("price,special_price,special_price_to_date", "10,8,99999", (8, 10)),
        ("attribute_set_code,product_type,price,special_price", "A,bundle,200,80", (160, 200)),
        ("Regular Price,Price", ",21||6.50", (Decimal("6.50"), None)),
    ],
)
def test_price_and_list_price_are_read(parse_catalog, headings, cells, expected):
    [record] = parse_catalog(f"id,title,{headings}\na,A,{cells}\n").records
    assert (record.price, record.list_price) == expected


@pytest.mark.parametrize(
    ("created_at", "date_order", "expected_price", "warning_count"),
    [
        ("10/22/18 3:04 PM", None, 8, 0),
        ("22/10/18", None, 10, 0),
        ("", "mdy", 8, 0),
        ("", "dmy", 10, 0),
        ("2/3/18", None, 10, 1),
    ],
)
def test_date_order_is_detected_or_explicit(
    parse_catalog, monkeypatch, created_at, date_order, expected_price, warning_count
):
    class FixedDate(date):
        @classmethod
        def today(cls):
            return date(2027, 3, 1)

    monkeypatch.setattr(sale_dates, "date", FixedDate)
    text = "sku,name,price,special_price,special_price_from_date,created_at\n"
    catalog = parse_catalog(
        f"{text}a,A,10,8,1/5/27,\nb,B,5,,,{created_at}\n", date_order=date_order
    )
    assert catalog.records[0].price == expected_price
    assert sum("--date-order" in warning.message for warning in catalog.warnings) == warning_count
