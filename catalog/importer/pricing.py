"""Select the current price and the former price of a row."""

from decimal import Decimal
from typing import NamedTuple

from catalog.importer.columns import COLUMNS_BY_FIELD
from catalog.importer.price_parser import (
    Money,
    detect_decimal_separator,
    parse_currency,
    parse_price,
)
from catalog.importer.records import ImportOptions, InvalidRowError
from catalog.importer.rows import SourceRow, SourceTable
from catalog.importer.sale_dates import detect_date_order, is_sale_active

CURRENT_PRICE_COLUMNS = set(COLUMNS_BY_FIELD["price"]) - set(COLUMNS_BY_FIELD["list price"])


class RowPrices(NamedTuple):
    price: Decimal
    currency: str
    list_price: Decimal | None  # The former price. It is above `price`, in the same currency.


class PriceReader:
    def __init__(self, table: SourceTable, options: ImportOptions) -> None:
        self.table = table
        self.default_currency = options.default_currency
        self.date_order = options.date_order or detect_date_order(table)
        prices = (
            value
            for row in table.rows
            for cells in row.price_cells.values()
            for value in cells.values()
        )
        self.separator = (
            options.decimal_separator
            or detect_decimal_separator(row["price"] for row in table.rows)
            or detect_decimal_separator(prices)
        )

    def read_prices(self, row: SourceRow) -> RowPrices | None:
        """The price is the sale price if the sale is active today, otherwise the regular price."""
        currency = parse_currency(row["currency"] or self.default_currency, self.default_currency)
        if not currency:
            raise InvalidRowError(
                f"The currency {row['currency'][:40]!r} is not a code such as EUR."
            )
        regular = self._read_field(row, "price", currency)
        if not (current := self._read_sale_price(row, regular, currency) or regular):
            return None
        amount, currency = current
        try:
            explicit_list_price = self._read_field(row, "list price", currency)
        except InvalidRowError as error:
            self.table.add_warning(row, f"The list price is ignored. {error}")
            explicit_list_price = None
        candidates = filter(None, (explicit_list_price, regular))
        list_prices = (value for value, code in candidates if code == currency and value > amount)
        return RowPrices(amount, currency, next(list_prices, None))

    def _read_sale_price(
        self, row: SourceRow, regular: Money | None, currency: str
    ) -> Money | None:
        if not row["sale price"]:
            return None
        if (is_active := is_sale_active(row, self.date_order)) is None:
            message = "The sale dates are ambiguous, so the sale price is ignored."
            self.table.add_warning(row, f"{message} Pass --date-order dmy or --date-order mdy.")
        if not is_active:
            return None
        sale = self._read_field(row, "sale price", regular[1] if regular else currency)
        if not regular or not sale:
            return sale
        if row["attribute set"] and row.cells.get("product type") == "bundle":
            # A Magento bundle's special price is a percentage of its price.
            sale = (round(regular[0] * sale[0] / 100, 2), sale[1])
        return sale if sale[1] == regular[1] and 0 < sale[0] < regular[0] else None

    def _read_field(self, row: SourceRow, field: str, currency: str) -> Money | None:
        """Prefer a column whose heading has no currency, then one in `currency`, then the first."""
        codes = {label: parse_currency(label, currency) or currency for label in row.price_cells}
        labels = [label for label in codes if row.price_cells[label].keys() & CURRENT_PRICE_COLUMNS]
        labels = labels if labels and field == "price" else list(codes)
        for label in sorted(labels, key=lambda label: (bool(label), codes[label] != currency)):
            if value := SourceRow(row.line_number, row.price_cells[label])[field]:
                code = currency if row["currency"] and len(codes) == 1 else codes[label]
                # WooCommerce plugins export the prices of a product's children as `6.50||21`.
                parts = [part for part in value.split("|") if part.strip()] or [value]
                return min(parse_price(part, code, self.separator) for part in parts)
        return None
