import codecs
import io
import sys
from argparse import ArgumentTypeError
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from babel.numbers import format_currency, is_currency
from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import connection

from catalog.importer.column_mapping import get_target_column
from catalog.importer.download import ImageDownloader
from catalog.importer.image_store import import_images
from catalog.importer.readers.base import read_catalog
from catalog.importer.records import CatalogParseError, ImportOptions, ParsedCatalog
from catalog.importer.writer import save_products
from catalog.models import Product


def validate_currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ArgumentTypeError(f"{code!r} is not a currency code such as EUR")
    return code.upper()


def validate_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ArgumentTypeError(str(error)) from error


def parse_column_override(argument: str) -> tuple[str, str]:
    heading, separator, field = argument.rpartition("=")
    if not separator:
        raise ArgumentTypeError(f"{argument!r} is not of the form NAME=FIELD")
    try:
        return heading, get_target_column(field)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def format_price(amount: Decimal | None, currency: str) -> str:
    return "no price" if amount is None else format_currency(amount, currency, "0.00 ¤¤", "en")


def format_column_report(catalog: ParsedCatalog) -> str:
    lines = [
        f"  {use}: {', '.join(headings)}"
        for use, headings in catalog.headings_by_use.items()
        if use
    ]
    facet_values = defaultdict(set)
    for record in catalog.records:
        for name, values in record.facets.items():
            facet_values[name].update(values)
    sections = {
        "Columns ignored": catalog.headings_by_use.get("", []),
        "Attributes ignored": catalog.ignored_attributes,
        "Filters (number of values)": [
            f"{name} ({len(facet_values[name])})" for name in sorted(facet_values)
        ]
        or ["none"],
    }
    lines += [f"{title}: {', '.join(names)}" for title, names in sections.items() if names]
    return "\n".join(["Columns used:", *lines] if catalog.headings_by_use else lines)


class Command(BaseCommand):
    help = (
        "Import a directory of images, a CSV file, or a Shopify, WooCommerce, Magento or Google "
        "Merchant export. Existing products are updated by ID."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("path", type=Path)
        add("--dry-run", action="store_true", help="Print each ID, title and price; write nothing.")
        currency = settings.SHOP_CURRENCY
        add("--currency", type=validate_currency, default=currency, help="Default price currency.")
        add("--decimal", choices=[".", ","], help="Decimal separator of prices such as 1.299.")
        add("--date-order", choices=["dmy", "mdy"], help="Order of sale dates such as 1/5/27.")
        add(
            "--column",
            action="append",
            default=[],
            type=parse_column_override,
            metavar="NAME=FIELD",
            help="Read the column NAME as FIELD, or skip it with NAME=ignore.",
        )
        add("--encoding", type=validate_encoding, default="utf-8-sig", help="CSV or TSV encoding.")
        add("--facet", action="append", default=[], metavar="COLUMN", help="Extra facet column.")
        add("--hide-missing", action="store_true", help="Hide products that are not in the file.")
        add("--refetch", action="store_true", help="Download previously imported image URLs again.")
        add("--timeout", type=float, default=30, metavar="SECONDS", help="Timeout per image.")
        add("--allow-host", action="append", default=[], metavar="HOST", help="Trusted image host.")

    def handle(self, *args: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        path = options["path"].expanduser()
        import_options = ImportOptions(
            default_currency=options["currency"],
            decimal_separator=options["decimal"],
            date_order=options["date_order"],
            encoding=options["encoding"],
            facet_columns=options["facet"],
            column_overrides=dict(options["column"]),
        )
        try:
            catalog = read_catalog(path, import_options)
        except CatalogParseError as error:
            raise CommandError(f"Nothing was imported from {path}. {error}") from error
        skipped_count = sum(warning.is_row_skipped for warning in catalog.warnings)
        if skipped_count and options["hide_missing"]:
            self._print_warnings(catalog)
            raise CommandError("Nothing was imported: --hide-missing would hide the skipped rows.")

        group_count = len({record.group for record in catalog.records})
        hidden_count = sum(not record.is_public for record in catalog.records)
        summary = (
            f"Read {len(catalog.records)} products in {group_count} groups "
            f"({hidden_count} hidden, {skipped_count} rows skipped)."
        )
        if options["dry_run"]:
            self._print_records(catalog, show_details=options["verbosity"] > 1)
            self.stderr.write(format_column_report(catalog), str)
            self._print_warnings(catalog)
            self.stderr.write(f"{summary} Nothing was changed.", str)
        else:
            change_summary = self._save_catalog(catalog, options)
            self.stdout.write(format_column_report(catalog))
            self._print_warnings(catalog)
            self.stdout.write(f"{summary} {change_summary}.")

    def _save_catalog(self, catalog: ParsedCatalog, options: dict[str, Any]) -> str:
        if Product._meta.db_table not in connection.introspection.table_names():
            call_command("migrate", verbosity=0)
        downloader = ImageDownloader(options["timeout"], options["allow_host"])
        refetch, progress = options["refetch"], options["verbosity"] > 0
        storage_names = import_images(catalog, downloader, refetch=refetch, show_progress=progress)
        counts = save_products(catalog, storage_names, options["hide_missing"])
        summary = ", ".join(f"{counts[name]} {name}" for name in ("added", "updated", "unchanged"))
        return f"{summary}, {counts['hidden']} no longer listed" if counts["hidden"] else summary

    def _print_records(self, catalog: ParsedCatalog, show_details: bool) -> None:
        for record in catalog.records:
            columns = [record.id, record.title, format_price(record.price, record.currency)]
            columns += ["hidden"] * (not record.is_public)
            if show_details:
                if record.list_price:
                    columns.append(f"was {format_price(record.list_price, record.currency)}")
                columns.append(f"stock {'unlimited' if record.stock is None else record.stock}")
                columns += [
                    f"{name}={';'.join(record.facets[name])}" for name in sorted(record.facets)
                ]
            self.stdout.write("\t".join(columns))

    def _print_warnings(self, catalog: ParsedCatalog) -> None:
        for warning in sorted(catalog.warnings):
            self.stderr.write(str(warning), self.style.WARNING)
