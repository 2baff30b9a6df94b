"""Parse the publication status and stock level of a row."""

import math
import re
import unicodedata

from catalog.importer.records import InvalidRowError
from catalog.importer.rows import SourceRow

TRUE_PATTERN = "1|true|yes|y|x|on|ja|oui|si|wahr|vrai"
FALSE_PATTERN = "0|false|no|n|off|nein|non|falsch|faux"
PUBLISHED = re.compile(f"{TRUE_PATTERN}|active|publish(ed)?|public|enabled|visible|live|online")
UNPUBLISHED = re.compile(
    f"{FALSE_PATTERN}|-1|2|draft|archived|unlisted|private|pending|future|trash|inactive|disabled|"
    "hidden|unpublished|offline|discontinued"
)
IN_STOCK = re.compile(f"{TRUE_PATTERN}|in ?stock|available|limited availability")
OUT_OF_STOCK = re.compile(f"{FALSE_PATTERN}|out ?of ?stock|sold ?out|unavailable|discontinued")
ON_BACKORDER = re.compile("(on ?)?back ?order|pre ?order|available for order|build to order")
BACKORDERS_ALLOWED = re.compile(f"{TRUE_PATTERN}|2|continue|notify")
SEARCHABLE = re.compile(
    f"{PUBLISHED.pattern}|3|4|both|all|everywhere|show|shown|web|global|"
    r"(\w+(,| and| &) ?)?(search|suche|recherche|búsqueda)|"
    r"((featured|outofstock|rated-\d|exclude-from-catalog)[|, ]*)*"
)
UNSEARCHABLE = re.compile(
    f"{UNPUBLISHED.pattern}|none|catalog|(in|not )visible( individually)?|.*exclude-from-search.*"
)
MAX_STOCK = 2**31 - 1


def normalize_keyword(value: str) -> str:
    keyword = unicodedata.normalize("NFKC", value).lower().replace("_", " ").removeprefix("'")
    return " ".join(re.sub(r"\.0*$", "", keyword.replace("−", "-")).split())


def _get_flags(row: SourceRow, field: str) -> list[str]:
    return [flag for cell in row.get_values(field) for flag in cell.splitlines()]


def _is_stock_unmanaged(row: SourceRow) -> bool:
    """Magento's `use_config_manage_stock` overrides `manage_stock`, and defaults to managed."""
    is_inherited = re.fullmatch(TRUE_PATTERN, normalize_keyword(row["inherit manage stock"]))
    is_disabled = re.fullmatch(FALSE_PATTERN, normalize_keyword(row["manage stock"]))
    return bool(is_disabled and not is_inherited)


def is_published(row: SourceRow) -> bool:
    statuses = map(normalize_keyword, _get_flags(row, "published"))
    hidden_flags = map(normalize_keyword, _get_flags(row, "hidden"))
    is_hidden = not all(re.fullmatch(FALSE_PATTERN, flag) for flag in hidden_flags)
    return not is_hidden and all(map(PUBLISHED.fullmatch, statuses))


def get_unknown_statuses(row: SourceRow, is_parent: bool) -> list[str]:
    """A variant's own visibility is unused, so it is checked only if `is_parent`."""
    statuses = [(status, PUBLISHED, UNPUBLISHED) for status in _get_flags(row, "published")]
    if is_parent:
        statuses.append((row["visibility"], SEARCHABLE, UNSEARCHABLE))
    return [
        status
        for status, *patterns in statuses
        if not any(pattern.fullmatch(normalize_keyword(status)) for pattern in patterns)
    ]


def is_searchable(row: SourceRow) -> bool:
    visibility = normalize_keyword(row["visibility"])
    # In Magento, 1 is the code of `Not Visible Individually`.
    return bool(SEARCHABLE.fullmatch(visibility)) and not (
        visibility == "1" and row["attribute set"]
    )


def is_out_of_stock(row: SourceRow) -> bool:
    # Without stock management, Magento ignores `is_in_stock`; WooCommerce obeys its stock status.
    if "is in stock" in row.cells and _is_stock_unmanaged(row):
        return False
    return bool(OUT_OF_STOCK.fullmatch(normalize_keyword(row["available"])))


def parse_stock(row: SourceRow, parent: SourceRow, has_tracker_column: bool) -> int | None:
    """Return the stock level, or None if unlimited, as for an empty Shopify inventory tracker."""
    status, quantity = normalize_keyword(row["available"]), normalize_keyword(row["quantity"])
    if is_out_of_stock(row):
        return 0
    if quantity == "parent":  # A WooCommerce variation that shares its parent's stock.
        quantity = normalize_keyword(parent["quantity"])
    allows_backorders = BACKORDERS_ALLOWED.fullmatch(normalize_keyword(row["backorders"]))
    is_untracked = _is_stock_unmanaged(row) or (has_tracker_column and not row["tracker"])
    if allows_backorders or is_untracked or ON_BACKORDER.fullmatch(status):
        return None
    if status and not (IN_STOCK.fullmatch(status) or status.isdecimal()):
        raise InvalidRowError(f"The availability {row['available']!r} is not a known stock status.")
    number = re.sub(r"[.,' ](?=\d{3}(?![\de]))", "", quantity).replace(",", ".")
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?(e\+\d\d?)?", number):
        stock = min(max(0, math.ceil(float(number))), MAX_STOCK)
        return None if status and not stock else stock
    if OUT_OF_STOCK.fullmatch(quantity):
        return 0
    if quantity in ("", "parent", "unlimited") or IN_STOCK.fullmatch(quantity):
        return None
    raise InvalidRowError(f"The stock {row['quantity'][:40]!r} is not a number.")
