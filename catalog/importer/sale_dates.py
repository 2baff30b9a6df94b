"""Decide whether a sale is active, resolving the order of day and month from the whole file."""

import re
from datetime import date, timedelta

from dateutil.parser import parse as parse_datetime

from catalog.importer.columns import FIELD_BY_COLUMN
from catalog.importer.records import InvalidRowError
from catalog.importer.rows import SourceRow, SourceTable

DATE_COLUMN = re.compile(r"\b(dates?|created|updated|modified)\b")
SPREADSHEET_EPOCH = date(1899, 12, 30)  # Day 0 of serial dates, such as 47932.
YEAR_LAST_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d{2,4}\b")


def detect_date_order(table: SourceTable) -> str | None:
    """Return "dmy" or "mdy" if all unambiguous dates in `table` have that order, else None."""
    orders = set()
    for column in table.columns:
        if DATE_COLUMN.search(column) or FIELD_BY_COLUMN.get(column) in ("sale start", "sale end"):
            for match in filter(None, map(YEAR_LAST_DATE.match, table.get_distinct_values(column))):
                if int(match[3]) > 12:
                    orders.add("mdy")
                elif int(match[1]) > 12 or match[2] == ".":
                    orders.add("dmy")
    return orders.pop() if len(orders) == 1 else None


def is_sale_active(row: SourceRow, date_order: str | None) -> bool | None:
    """Return None if the result depends on `date_order` and that is unknown."""
    start, _, end = row["sale period"].partition("/")
    start, end = start or row["sale start"], end or row["sale end"]
    periods = [
        (_parse_date(start, order, date.min), _parse_date(end, order, date.max))
        for order in ([date_order] if date_order else ["dmy", "mdy"])
    ]
    results = {first <= date.today() <= last for first, last in periods if first <= last}
    return None if len(results) > 1 else True in results


def _parse_date(value: str, date_order: str, default: date) -> date:
    if not value:
        return default
    if re.fullmatch(r"\d{5}([.,]\d+)?", value):
        return SPREADSHEET_EPOCH + timedelta(days=int(value[:5]))
    day_first = date_order == "dmy" and not re.match(r"\s*\d{4}", value)
    try:
        return parse_datetime(value[:50], dayfirst=day_first, ignoretz=True).date()
    except (ValueError, OverflowError) as error:
        raise InvalidRowError(f"The sale date {value[:40]!r} is not a valid date.") from error
