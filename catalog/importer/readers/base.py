"""Select the reader for a file or directory, and convert its rows to product records."""

from collections import Counter
from pathlib import Path

from catalog.importer.column_report import check_unread_columns, describe_columns
from catalog.importer.columns import split_heading
from catalog.importer.facet_spelling import unify_facets
from catalog.importer.facets import get_attribute_names, get_facet_name, select_facet_columns
from catalog.importer.readers.csv import read_csv
from catalog.importer.readers.directory import read_directory
from catalog.importer.readers.xml_feed import read_xml_feed
from catalog.importer.record_builder import RecordBuilder
from catalog.importer.records import CatalogParseError, ImportOptions, ParsedCatalog, ParseWarning
from catalog.importer.rows import SourceTable
from catalog.importer.text import clean_label

MAX_FILE_BYTES = 300_000_000
# The source fields from which each optional `Product` field is derived.
SOURCE_FIELDS = {
    "description": {"description", "short description", "tags"},
    "price": {"price", "sale price"},
    "list_price": {"price", "sale price"},
    "currency": {"price", "sale price"},
    "stock": {"quantity", "available"},
    "is_public": {"published", "visibility", "hidden"},
    "group": {"group", "parent", "variations", "handle"},
    "sku": {"sku"},
    "barcode": {"barcode"},
}


def read_catalog(path: Path, options: ImportOptions) -> ParsedCatalog:
    table = _read_table(path, options)
    known_headings = set(map(split_heading, table.headings))
    for heading in options.column_overrides:
        if split_heading(heading) not in known_headings:
            raise CatalogParseError(f"The --column heading {heading!r} does not exist.")
    facet_columns = select_facet_columns(table, options.facet_columns)
    check_unread_columns(table, facet_columns)
    fields = table.get_fields()
    missing_fields = frozenset(name for name in SOURCE_FIELDS if not fields & SOURCE_FIELDS[name])
    records = RecordBuilder(table, options, facet_columns).build_records()
    warnings = sorted(set(table.warnings))
    if not records:
        raise CatalogParseError("\n".join(["No products found.", *map(str, warnings[:10])]))
    facet_names = {name for record in records for name in record.facets}
    attribute_names = get_attribute_names(table)
    ignored_attributes = [
        name for name in attribute_names if get_facet_name(name) not in facet_names
    ]
    unify_facets(records)
    if not any(record.facets for record in records):
        missing_fields |= {"facets"}
    currency_counts = Counter(record.currency for record in records if record.price is not None)
    if len(currency_counts) > 1:
        summary = ", ".join(f"{count} in {code}" for code, count in currency_counts.most_common())
        warnings.append(ParseWarning(0, f"Mixed currencies ({summary}) are not converted."))
    return ParsedCatalog(
        base_directory=path if path.is_dir() else path.parent,
        records=records,
        warnings=warnings,
        missing_fields=missing_fields,
        headings_by_use={} if path.is_dir() else describe_columns(table, facet_columns),
        ignored_attributes=sorted(map(clean_label, ignored_attributes)),
    )


def _read_table(path: Path, options: ImportOptions) -> SourceTable:
    try:
        if path.is_dir():
            return read_directory(path)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CatalogParseError(f"The file exceeds {MAX_FILE_BYTES // 10**6} MB. Split it.")
        with path.open("rb") as file:
            prefix = file.read(200)
        if not prefix:
            raise CatalogParseError("The file is empty.")
        if prefix.startswith((b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf")):
            raise CatalogParseError("The file is a workbook or an archive. Save it as CSV UTF-8.")
        if path.suffix.lower() == ".xml" or prefix.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            return read_xml_feed(path, options.column_overrides)
        return read_csv(path, options.encoding, options.column_overrides)
    except OSError as error:
        raise CatalogParseError(f"{error.strerror}.") from error
