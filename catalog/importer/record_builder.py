"""Convert the rows of a source table to product records."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from django.utils.text import slugify

from catalog.importer import availability, facets
from catalog.importer.image_urls import get_image_sources
from catalog.importer.pricing import PriceReader, RowPrices
from catalog.importer.records import ImportOptions, InvalidRowError, ProductRecord
from catalog.importer.rows import SourceRow, SourceTable
from catalog.importer.text import clean_label, convert_html_to_text
from catalog.importer.variant_groups import VariantGroup, group_variants, index_rows
from catalog.models import MAX_NAME_LENGTH

TEXT_FIELDS = ("description", "short description", "tags")


class RecordBuilder:
    def __init__(
        self, table: SourceTable, options: ImportOptions, facet_columns: Sequence[str]
    ) -> None:
        self.table = table
        self.default_currency = options.default_currency
        self.facet_columns = facet_columns
        self.price_reader = PriceReader(table, options)
        self.fields = table.get_fields()
        self.rows_by_reference = index_rows(table.rows) if "members" in self.fields else {}
        self.line_number_by_id: dict[str, int] = {}
        self.convert_html = lru_cache(64)(convert_html_to_text)

    def build_records(self) -> list[ProductRecord]:
        records = []
        for group in group_variants(self.table):
            for row, images in zip(group.variants, get_image_sources(group), strict=True):
                try:
                    records.append(self._build_record(row, group, images))
                except InvalidRowError as error:
                    self.table.add_warning(row, str(error), is_row_skipped=True)
        return records

    def _build_record(
        self, row: SourceRow, group: VariantGroup, images: list[str]
    ) -> ProductRecord:
        parent = group.parent or row
        title, parent_title = clean_label(row["title"]), clean_label(parent["title"])
        if parent_title and (title or parent_title).startswith(parent_title):
            title = parent_title  # `Hoodie` instead of `Hoodie-XS-Black`.
        if not title:
            raise InvalidRowError("The title is empty.")
        prices = self._get_prices(row, group)
        price, currency, list_price = prices or (None, self.default_currency, None)
        stock = availability.parse_stock(row, parent, "tracker" in self.fields)
        if not group.handle_rows and availability.is_out_of_stock(parent):
            stock = 0
        for source in (row, parent):
            for status in availability.get_unknown_statuses(source, is_parent=source is parent):
                message = f"Unknown status {status[:40]!r}; the product is hidden."
                self.table.add_warning(source, message)
        is_published = availability.is_published(row) and availability.is_published(parent)
        texts = (self.convert_html(row[field] or parent[field]) for field in TEXT_FIELDS)
        axes = facets.get_variation_axes(row, parent)
        facet_values = facets.extract_facets(row, parent, self.facet_columns, axes)
        if parent is not row:
            parent_values = facets.extract_facets(parent, None, self.facet_columns, axes)
            facet_values = parent_values | facet_values
        if len(group.id) > MAX_NAME_LENGTH:
            raise InvalidRowError(f"The group ID exceeds {MAX_NAME_LENGTH} characters.")
        product_id = self._assign_id(row, group, title, images)
        return ProductRecord(
            id=product_id,
            group=group.id or product_id,
            title=title[:MAX_NAME_LENGTH],
            description="\n".join(filter(None, dict.fromkeys(texts))),
            sku=row.get_identifier("sku")[:MAX_NAME_LENGTH],
            barcode=row.get_identifier("barcode")[:MAX_NAME_LENGTH],
            price=price,
            list_price=list_price,
            currency=currency,
            stock=stock,
            is_public=is_published and availability.is_searchable(parent),
            facets=facet_values,
            image_sources=images,
            line_number=row.line_number,
        )

    def _get_prices(self, row: SourceRow, group: VariantGroup) -> RowPrices | None:
        """Return the price of `row`, or else the minimum over its parent and grouped members."""
        if prices := self.price_reader.read_prices(row):
            return prices
        references = (member.partition("=")[0].strip() for member in row["members"].split(","))
        related_rows = list(filter(None, map(self.rows_by_reference.get, references)))
        if group.parent and not group.handle_rows:
            related_rows.append(group.parent)
        related_prices = filter(None, map(self.price_reader.read_prices, related_rows))
        return min(related_prices, key=lambda prices: prices.price, default=None)

    def _assign_id(self, row: SourceRow, group: VariantGroup, title: str, images: list[str]) -> str:
        explicit_id = row.get_identifier("id") or row.get_identifier("sku")
        candidates = [explicit_id] if explicit_id else []
        if group.handle_rows and not row["id"]:
            # Shopify SKUs are optional and may repeat; a handle with its option values is unique.
            options = " ".join(values[0] for _, values in facets.get_options(row, group.parent))
            suffix = re.sub(r"[\s/]+", "-", options.lower()) if len(group.variants) > 1 else ""
            candidates.append(f"{group.id}-{suffix}" if suffix else group.id)
        elif not explicit_id and self.fields.isdisjoint({"id", "handle"}):
            stems = [PurePosixPath(source.partition("?")[0]).stem for source in images[:1]]
            candidates += filter(None, [*stems, slugify(title, allow_unicode=True)])
        if not candidates:
            raise InvalidRowError("The ID, SKU and handle are all empty.")
        product_id = next((key for key in candidates if key not in self.line_number_by_id), None)
        first_line = self.line_number_by_id.get(candidates[0])
        if product_id is None:
            raise InvalidRowError(f"The ID {candidates[0]!r} is already used on line {first_line}.")
        if len(product_id) > MAX_NAME_LENGTH:
            raise InvalidRowError(f"The ID exceeds {MAX_NAME_LENGTH} characters.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", product_id):
            raise InvalidRowError(f"A spreadsheet rounded the ID to {product_id}; save it as text.")
        if explicit_id and product_id != explicit_id:
            message = f"SKU {explicit_id!r} is also on line {first_line}; using ID {product_id}."
            self.table.add_warning(row, message)
        self.line_number_by_id[product_id] = row.line_number
        return product_id
