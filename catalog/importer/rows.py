"""Format-independent rows, indexed by field name instead of by column heading."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from catalog.importer.columns import (
    ADDITIVE_FIELDS,
    COLUMNS_BY_FIELD,
    FIELD_BY_COLUMN,
    PRICE_FIELDS,
    ParsedHeading,
)
from catalog.importer.records import ParseWarning
from catalog.importer.text import normalize_text

# Google's text format for `structured_title` and `structured_description`: `SOURCE_TYPE:"CONTENT"`.
STRUCTURED_TEXT = re.compile(r'(?s)^(?:default|trained_algorithmic_media)?:\s*(?:"(.+)"|(.*))$')


@dataclass
class SourceRow:
    line_number: int
    cells: dict[str, str]  # Non-empty cells by column name.
    # Price cells by the currency in their heading ("" for none), then by column name.
    price_cells: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def from_cells(cls, line_number: int, cells: Iterable[tuple[ParsedHeading, str]]) -> SourceRow:
        """Of duplicate columns, the first is used, unless the field is in `ADDITIVE_FIELDS`."""
        row = cls(line_number, {})
        for (column, currency), raw_value in cells:
            if raw_value and column and (value := normalize_text(raw_value)):
                if column.startswith("structured "):
                    value = STRUCTURED_TEXT.sub(lambda match: match[1] or match[2], value)
                if FIELD_BY_COLUMN.get(column) in PRICE_FIELDS:
                    row.price_cells.setdefault(currency, {}).setdefault(column, value)
                if column not in row.cells:
                    row.cells[column] = value
                elif FIELD_BY_COLUMN.get(column) in ADDITIVE_FIELDS:
                    row.cells[column] += f"\n{value}"
        return row

    def __getitem__(self, field: str) -> str:
        for column in COLUMNS_BY_FIELD[field]:
            if column in self.cells:
                return self.cells[column]
        return ""

    def get_values(self, field: str) -> list[str]:
        return [self.cells[column] for column in COLUMNS_BY_FIELD[field] if column in self.cells]

    def get_identifier(self, field: str) -> str:
        """Return `self[field]` without spreadsheet number formatting, as in `'007` or `12.0`."""
        value = " ".join(self[field].removeprefix("'").split())
        return value[:-2] if value.endswith(".0") and value[:-2].isdecimal() else value


@dataclass
class SourceTable:
    headings: dict[str, ParsedHeading] = field(default_factory=dict)
    rows: list[SourceRow] = field(default_factory=list)
    warnings: list[ParseWarning] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [heading.column for heading in self.headings.values() if heading.column]

    def add_warning(self, row: SourceRow, message: str, is_row_skipped: bool = False) -> None:
        self.warnings.append(ParseWarning(row.line_number, message, is_row_skipped))

    def get_distinct_values(self, column: str) -> set[str]:
        return {row.cells[column] for row in self.rows if column in row.cells}

    def get_fields(self) -> set[str]:
        return {FIELD_BY_COLUMN[column] for column in self.columns if column in FIELD_BY_COLUMN}
