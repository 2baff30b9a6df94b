"""The options and result of parsing a catalog, before any image is downloaded or product saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path


class CatalogParseError(Exception):
    """The file is invalid as a whole, so nothing is imported."""


class InvalidRowError(Exception):
    """One row is invalid. The caller adds the line number and skips the row."""


@dataclass(frozen=True)
class ImportOptions:
    default_currency: str = "USD"
    decimal_separator: str | None = None
    date_order: str | None = None  # "dmy" or "mdy".
    encoding: str = "utf-8-sig"
    facet_columns: Sequence[str] = ()  # In addition to the default facets.
    column_overrides: Mapping[str, str] = field(default_factory=dict)  # Column names by heading.


@dataclass(frozen=True, order=True)
class ParseWarning:
    line_number: int  # 0 if the warning is not about one line.
    message: str
    is_row_skipped: bool = False

    def __str__(self) -> str:
        prefix = f"Line {self.line_number}: " if self.line_number else ""
        return f"{prefix}{self.message}{' The row is skipped.' if self.is_row_skipped else ''}"


@dataclass
class ProductRecord:
    """One variant, with the fields of `Product`."""

    id: str
    group: str
    title: str
    currency: str
    description: str = ""
    sku: str = ""
    barcode: str = ""
    price: Decimal | None = None
    list_price: Decimal | None = None
    stock: int | None = None
    is_public: bool = True
    facets: dict[str, list[str]] = field(default_factory=dict)
    image_sources: list[str] = field(default_factory=list)  # Paths or URLs, primary image first.
    line_number: int = 0


@dataclass
class ParsedCatalog:
    base_directory: Path  # Local image paths must resolve inside it.
    records: list[ProductRecord] = field(default_factory=list)
    warnings: list[ParseWarning] = field(default_factory=list)
    # `Product` fields with no source column. They are not updated on existing products.
    missing_fields: frozenset[str] = frozenset()
    # Headings by the field that they are read as. Ignored headings are under the empty name.
    headings_by_use: dict[str, list[str]] = field(default_factory=dict)
    ignored_attributes: list[str] = field(default_factory=list)
