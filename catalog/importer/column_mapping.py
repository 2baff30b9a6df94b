"""Resolve a file's headings to column names, applying the `--column` overrides."""

import re
from collections.abc import Iterable, Mapping

from catalog.importer.columns import (
    ADDITIVE_FIELDS,
    COLUMNS_BY_FIELD,
    FIELD_BY_COLUMN,
    OPTION_PART_COLUMN,
    ParsedHeading,
    is_feature_column,
    parse_heading,
    split_heading,
)
from catalog.importer.price_parser import parse_currency

IGNORED_HEADING = ParsedHeading("")
MARKET_HEADING = re.compile(r"(?i)\s*(compare.at )?price\s*/")


def get_target_column(field: str) -> str:
    """Return the column name for the FIELD of `--column`; it is empty for `ignore`."""
    name = " ".join(split_heading(field))
    if name == "ignore":
        return ""
    column = COLUMNS_BY_FIELD[name][0] if name in COLUMNS_BY_FIELD else parse_heading(field).column
    if (
        column in FIELD_BY_COLUMN
        or OPTION_PART_COLUMN.fullmatch(column)
        or is_feature_column(column)
    ):
        return column
    fields = ", ".join(name.replace(" ", "_") for name in COLUMNS_BY_FIELD)
    raise ValueError(f"{field!r} is not ignore, a feature such as color, or one of: {fields}")


def resolve_headings(
    headings: Iterable[str], overrides: Mapping[str, str]
) -> dict[str, ParsedHeading]:
    """Parse `headings`. `overrides` maps a heading to a result of `get_target_column`.

    An override replaces the other columns of its field, unless that is in `ADDITIVE_FIELDS`.
    """
    targets = {split_heading(heading): column for heading, column in overrides.items()}
    replaced_fields = {FIELD_BY_COLUMN.get(column) for column in targets.values()}
    replaced_fields -= {None, *ADDITIVE_FIELDS}
    parsed = {heading: parse_heading(heading) for heading in headings}
    # Shopify's `Price / MARKET` columns are exceptions to the base price, in unstated currencies.
    has_base_price = any(
        FIELD_BY_COLUMN.get(column) == "price" and not currency
        for column, currency in parsed.values()
    )
    is_magento = ParsedHeading("attribute set code") in parsed.values()
    for heading, (column, _) in parsed.items():
        if (words := split_heading(heading)) in targets:
            has_currency = words and parse_currency(words[-1], "")
            parsed[heading] = ParsedHeading(targets[words], words[-1] if has_currency else "")
        elif FIELD_BY_COLUMN.get(column) in replaced_fields or (
            has_base_price and MARKET_HEADING.match(heading)
        ):
            parsed[heading] = IGNORED_HEADING
        elif is_magento and column == "vendor":  # A custom attribute, not Shopify's brand.
            parsed[heading] = ParsedHeading("custom:vendor")
    return parsed
