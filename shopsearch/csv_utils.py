"""Write CSV with text cells escaped against spreadsheet formula injection."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from django.http import HttpResponse
from django.utils.http import content_disposition_header

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

# Also matches cells that are already escaped, so that `unescape_cell` is an exact inverse.
_FORMULA_PREFIX = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")


def write_csv(file: SupportsWrite[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `rows` to `file`. Only `str` cells are escaped, so do not stringify numbers.

    Text is always quoted, because some locales read an unquoted semicolon as the delimiter.
    """
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA_PREFIX.match(cell) else cell
            for cell in row
        )


def build_csv_response(filename: str, rows: Iterable[Sequence[object]]) -> HttpResponse:
    """Return `rows` as a CSV attachment. Excel needs the byte-order mark to detect UTF-8."""
    response = HttpResponse("\ufeff", content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, filename) or "attachment"
    write_csv(response, rows)
    return response


def unescape_cell(cell: str) -> str:
    """Remove the leading apostrophe with which `write_csv` escaped `cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell) else cell
