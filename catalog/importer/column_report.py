"""Report how each column is used, and reject unread columns that seem essential."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection

from catalog.importer.availability import PUBLISHED, UNPUBLISHED, normalize_keyword
from catalog.importer.columns import (
    FIELD_BY_COLUMN,
    OPTION_PART_COLUMN,
    PRODUCT_TYPES,
    split_heading,
)
from catalog.importer.records import CatalogParseError
from catalog.importer.rows import SourceTable
from catalog.importer.text import clean_label

_SUFFIX = (
    r"( (on|in|from|for|to))?( the)?"
    r"( (web ?site|web|site|(web ?)?shop|(online )?store(front)?|online|search|catalog(ue)?|sale|"
    r"customers|status|state|flag))?"
)
HIDDEN_COLUMN = re.compile(
    r"((is|product|item) )?(hid(e|den)|draft|private|disabled|inactive|deleted|discontinued|"
    rf"archived|unpublished|unlisted|offline|excluded?|versteckt|entwurf|masqué|oculto){_SUFFIX}"
)
PUBLISHED_COLUMN = re.compile(
    r"((is|product|item) )?(publi\w+|pubblicato|gepubliceerd|opublikowan\w|visib\w+|sichtbar\w*|"
    r"zichtbaar|a[ckt]ti[vf]\w?|actief|enabled|online|live|show|display|listed|listing|approved|"
    rf"for sale|stat(us|ut|o)|estado|статус|активен){_SUFFIX}"
)
STATUS_VALUE = re.compile(f"{PUBLISHED.pattern}|{UNPUBLISHED.pattern}|catalog|search")
HIDDEN_VALUES = {"draft", "private", "hidden", "unpublished", "archived", "unlisted", "trash"}
PRICE_WORD = re.compile(
    r"pri(ce|x|js|s\b)|preis|pre(cio|zzo|ço)|\bcena|цена|价格|価格|\b(msrp|rrp)\b"
)
COST_WORD = re.compile(r"cost|purchase|buy|wholesale|supplier|trade|shipping|einkauf|achat|compra")
SALE_PRICE_COLUMN = re.compile(
    r"(\w+ )?(sales?|special|discount(ed)?|promo\w*|offer|final|current|reduced|clearance) price"
    r"( \w+)?|discount( percent(age)?| amount)?|(sonder|aktions)preis|prix (promo|soldé)|"
    r"prezzo (in offerta|scontato)|preço promocional|actieprijs|cena promocyjna"
)
MONEY_VALUE = re.compile(r"[$€£¥₹] ?[\d.,]+|[\d., ]+([$€£¥₹]|usd|eur|gbp)")


def describe_columns(table: SourceTable, facet_columns: Collection[str]) -> dict[str, list[str]]:
    """Return headings by the name of their use. Ignored headings are under the empty name."""
    headings_by_use = defaultdict(list)
    for heading, (column, _) in table.headings.items():
        use = FIELD_BY_COLUMN.get(column, "").replace(" ", "_")
        if use == "category" and _contains_product_types(table, column):
            use = "type"
        elif OPTION_PART_COLUMN.fullmatch(column):
            use = "options"
        if use or column not in facet_columns:
            headings_by_use[use].append(clean_label(heading) or "(no heading)")
        if column in facet_columns:
            headings_by_use["facets"].append(clean_label(heading))
    return dict(headings_by_use)


def check_unread_columns(table: SourceTable, facet_columns: Collection[str]) -> None:
    """Raise `CatalogParseError` if an unread column seems to decide visibility or price."""
    fields = table.get_fields() - {"price"}
    if any(row["price"] or row["sale price"] for row in table.rows):
        fields.add("price")
    is_translated = _is_translated_woocommerce_export(table)
    suggestions = []
    for heading, (column, _) in table.headings.items():
        is_read = column in FIELD_BY_COLUMN or OPTION_PART_COLUMN.fullmatch(column)
        # Plugins' `Meta:` columns and Shopify metafields have arbitrary names and values.
        if is_read or column in facet_columns or re.match(r"$|meta |\w+:", column):
            continue
        values = {normalize_keyword(value) for value in table.get_distinct_values(column)}
        if values and (field := _infer_field(column, values, fields, is_translated)):
            suggestions.append(f"--column {shlex.quote(f'{clean_label(heading)}={field}')}")
    if suggestions:
        raise CatalogParseError(
            "Unrecognized columns seem to decide visibility or price. Map each to its field, or "
            "skip it with --column NAME=ignore. The likely fields are:\n  "
            + "\n  ".join(suggestions)
        )


def _infer_field(
    column: str, values: set[str], fields: set[str], is_translated: bool
) -> str | None:
    """Return the visibility or price field that `column` resembles, given the `fields` read."""
    is_status = all(map(STATUS_VALUE.fullmatch, values))
    if HIDDEN_COLUMN.fullmatch(column):
        return "hidden"
    if is_status and values & HIDDEN_VALUES:
        return "visibility" if values <= {"visible", "hidden", "catalog", "search"} else "published"
    if PUBLISHED_COLUMN.fullmatch(column) and (
        is_status or ("published" not in fields and len(values) <= 5)
    ):
        return "published"
    if is_translated and "published" not in fields and is_status and len(values) > 1:
        return "published"
    if COST_WORD.search(column) or not any(re.search("[1-9]", value) for value in values):
        return None
    if "price" in fields:
        return "sale_price" if SALE_PRICE_COLUMN.fullmatch(column) else None
    is_amount = (
        is_translated and not is_status and all(re.fullmatch(r"[\d.,]+", value) for value in values)
    )
    is_price = is_amount or PRICE_WORD.search(column) or all(map(MONEY_VALUE.fullmatch, values))
    return "price" if is_price else None


def _is_translated_woocommerce_export(table: SourceTable) -> bool:
    """WooCommerce translates headings but not values. The second column is the product type."""
    headings = list(table.headings)
    return (
        len(headings) > 1
        and split_heading(headings[1])[-1:] != ("type",)
        and _contains_product_types(table, table.headings[headings[1]].column)
    )


def _contains_product_types(table: SourceTable, column: str) -> bool:
    values = table.get_distinct_values(column)
    return bool(values) and all(map(PRODUCT_TYPES.fullmatch, values))
