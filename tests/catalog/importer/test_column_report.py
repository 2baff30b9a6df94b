import re

import pytest

from catalog.importer.records import CatalogParseError


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("title,price,Show on website\nA,5,no", "Show on website=published"),
        ("title,price,status,Is deleted\nA,5,active,1", "Is deleted=hidden"),
        ("title,price,Workflow\nA,5,live\nB,5,draft", "Workflow=published"),
        ("ID,Typ,Name,Price,Julkaistu\n1,simple,A,5,1\n2,simple,B,5,0", "Julkaistu=published"),
        ("title,published,Näkyvyys\nA,1,visible\nB,1,hidden", "Näkyvyys=visibility"),
        ("title,Price incl. VAT\nA,5", "Price incl. VAT=price"),
        ("title,price,Web price\nA,,5", "Web price=price"),
        ("title,Hinta\nA,5 €", "Hinta=price"),
        ("title,price,Promo price\nA,5,4", "Promo price=sale_price"),
    ],
)
def test_unread_visibility_or_price_column_is_rejected(parse_catalog, text, suggestion):
    with pytest.raises(CatalogParseError, match=f"--column '?{re.escape(suggestion)}"):
        parse_catalog(text)
    overrides = {suggestion.partition("=")[0]: ""}
    assert parse_catalog(text, column_overrides=overrides).records[0].title == "A"


@pytest.mark.parametrize(
    "text",
    [
        "title,Cost price,Wholesale price\nA,$2,$3",
        "title,price,msrp_price,Price / International,Discount\nA,5,9,6,0",
        "ID,Type,Name,Is featured?,Tax status,Download limit\n1,simple,A,0,taxable,-1",
        "title,Meta: _header,map_enabled,Show on website\nA,hidden,1,",
    ],
)
def test_unrelated_or_empty_unread_columns_are_accepted(parse_catalog, text):
    assert parse_catalog(text).records[0].is_public
