"""The shopping basket, stored in the Django session."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from django.contrib.sessions.backends.base import SessionBase

from catalog.models import Product

MAX_LINES = 100


@dataclass(frozen=True)
class BasketLine:
    product: Product
    quantity: int

    @property
    def subtotal(self) -> Decimal | None:
        return None if self.product.price is None else self.product.price * self.quantity


class Basket:
    def __init__(self, session: SessionBase) -> None:
        self.session = session
        self.quantities: dict[str, int] = session.get("basket", {})

    def add_product(self, product: Product) -> bool:
        """Return False if one more unit would exceed `product.stock` or `MAX_LINES`."""
        quantity = self.quantities.get(product.id, 0) + 1
        is_full = quantity == 1 and len(self.quantities) >= MAX_LINES
        if is_full or (product.stock is not None and quantity > product.stock):
            return False
        self.quantities[product.id] = quantity
        self.session["basket"] = self.quantities
        return True

    def remove_product(self, product_id: str) -> None:
        self.quantities.pop(product_id, None)
        self.session["basket"] = self.quantities

    def get_lines(self) -> list[BasketLine]:
        queryset = Product.objects.filter(is_public=True).prefetch_related("photos")
        products = queryset.in_bulk(self.quantities)
        return [BasketLine(products[id], n) for id, n in self.quantities.items() if id in products]


def sum_by_currency(lines: list[BasketLine]) -> list[tuple[str, Decimal]]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for line in lines:
        if line.subtotal is not None:
            totals[line.product.currency] += line.subtotal
    return list(totals.items())
