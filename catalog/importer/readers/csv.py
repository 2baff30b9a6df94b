"""Read CSV and TSV files, detecting the delimiter and the header line."""

import csv
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from catalog.importer.column_mapping import resolve_headings
from catalog.importer.columns import FIELD_BY_COLUMN
from catalog.importer.records import CatalogParseError, ParseWarning
from catalog.importer.rows import SourceRow, SourceTable

DELIMITERS = ",;\t|"
MAX_HEADER_LINE = 30
MAX_CELL_LENGTH = 2_000_000
# A row may omit trailing cells, unless they belong to these fields.
KEY_FIELDS = {"id", "sku", "title", "price", "image", "images", "published", "visibility", "hidden"}


def read_csv(path: Path, encoding: str, overrides: Mapping[str, str]) -> SourceTable:
    try:
        with path.open(encoding=encoding) as file:
            lines = file.readlines()
    except UnicodeError as error:
        raise CatalogParseError(
            f"The file is not valid {encoding.removesuffix('-sig')}. Save it as CSV UTF-8, or pass "
            "its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    csv.field_size_limit(MAX_CELL_LENGTH)
    header_index, delimiter, headings = _detect_header(lines, overrides)
    table = SourceTable(resolve_headings(headings, overrides))
    parsed_headings = [table.headings[heading] for heading in headings]
    columns = [heading.column for heading in parsed_headings]

    rows = list(_parse_rows(lines, header_index + 1, delimiter, len(headings)))
    cell_counts = Counter(len(cells) for _, cells in rows if cells).most_common(1)
    for line_number, cells in rows:
        if cells is None:
            message = f"A quote is unbalanced, or a cell exceeds {MAX_CELL_LENGTH:,} characters."
        elif cells == headings:  # Concatenated exports repeat the header.
            continue
        elif _has_valid_length(cells, columns, cell_counts[0][0]):
            named_cells = zip(parsed_headings, cells, strict=False)
            table.rows.append(SourceRow.from_cells(line_number, named_cells))
            continue
        else:
            message = f"The row has {len(cells)} cells, but the header has {len(headings)}."
        table.warnings.append(ParseWarning(line_number, message, is_row_skipped=True))
    return table


def _detect_header(lines: list[str], overrides: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """Return the `(line_index, delimiter, headings)` that match the most known fields."""
    best_fields: set[str | None] = set()
    header = None
    for line_index, line in enumerate(lines[:MAX_HEADER_LINE]):
        for delimiter in DELIMITERS:
            reader = csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
            headings = next(reader)
            parsed_headings = resolve_headings(headings, overrides).values()
            fields = {FIELD_BY_COLUMN.get(heading.column) for heading in parsed_headings} - {None}
            if len(fields) > len(best_fields):
                best_fields, header = fields, (line_index, delimiter, headings)
    if not header or "title" not in best_fields:
        heading_list = (
            f" The headings are: {reprlib.Repr(maxlist=80, maxstring=60).repr(header[2])}."
            if header
            else ""
        )
        raise CatalogParseError(
            f"No header with a title column was found in the first {MAX_HEADER_LINE} lines. "
            "Map it with --column NAME=title, and other columns likewise, as in NAME=price or "
            f"NAME=published.{heading_list}"
        )
    return header


def _parse_rows(
    lines: list[str], line_index: int, delimiter: str, column_count: int
) -> Iterator[tuple[int, list[str] | None]]:
    """Yield `(line_number, cells)` for each non-blank row; `cells` is None if it is malformed.

    An unclosed quote consumes the rows after it, so parsing resumes on the next line.
    """
    max_parsed_lines, parsed_line_count = 20 * len(lines), 0
    while line_index < len(lines):
        indexes = range(line_index, len(lines))
        cells, line_count = _parse_row((lines[index] for index in indexes), delimiter)
        is_complete = cells is not None and len(cells) == column_count
        if not is_complete and any('\\"' in lines[index] for index in indexes[:line_count]):
            # PHP's `fputcsv` does not double a quote that follows a backslash.
            php_lines = (lines[index].replace('\\"', '\\""') for index in indexes)
            php_cells, php_line_count = _parse_row(php_lines, delimiter)
            parsed_line_count += php_line_count
            if php_cells and len(php_cells) == column_count:
                cells, line_count = php_cells, php_line_count
        if (parsed_line_count := parsed_line_count + line_count) > max_parsed_lines:
            raise CatalogParseError(f"Too many unbalanced quotes, as on line {line_index + 1}.")
        if delimiter == "\t" and (cells is None or line_count > 1):
            # Google Merchant TSV has no quoting, so a quote is a literal character.
            raw_cells = lines[line_index].rstrip("\n").split("\t")
            if len(raw_cells) == column_count and not raw_cells[-1].startswith('"'):
                cells, line_count = list(raw_cells), 1
        if cells is None or "".join(cells).strip():
            yield line_index + 1, cells
        line_index += 1 if cells is None else line_count


def _parse_row(lines: Iterable[str], delimiter: str) -> tuple[list[str] | None, int]:
    """Return the cells of the first row, or None if it is malformed, and the line count read."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num


def _has_valid_length(cells: list[str], columns: list[str], modal_cell_count: int) -> bool:
    if len(cells) > len(columns):
        return len(cells) == modal_cell_count and not "".join(cells[len(columns) :]).strip()
    return KEY_FIELDS.isdisjoint(FIELD_BY_COLUMN.get(column) for column in columns[len(cells) :])
