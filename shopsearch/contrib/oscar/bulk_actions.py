"""Record the changes of the dashboard's bulk actions, which use `update()` and send no signal."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from oscar.core.loading import get_classes

from shopsearch.contrib.oscar.categories import Category
from shopsearch.contrib.oscar.index import Product
from shopsearch.signal_handlers import record_bulk_edit

ACTION_NAMES = (
    "MakePublicAction",
    "MakeNonPublicAction",
    "MakeProductsPublicAction",
    "MakeProductsNonPublicAction",
    "SetProductPriceAction",
)


def wrap_bulk_actions() -> None:
    """Oscar has no hook for these, so `execute` is wrapped on each class, or on the shop's fork."""
    for action_class in get_classes("dashboard.catalogue.bulk_actions", ACTION_NAMES):
        action_class.execute = _wrap_execute(action_class.execute)


def _wrap_execute(execute: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(execute)
    def execute_and_record(
        self: Any, request: HttpRequest, objects: QuerySet[Any], *args: Any, **kwargs: Any
    ) -> Any:
        # Read first: `objects` may filter on the column that the action updates.
        pks = _get_affected_pks(objects)
        response = execute(self, request, objects, *args, **kwargs)
        record_bulk_edit(Product, pks)
        return response

    return execute_and_record


def _get_affected_pks(objects: QuerySet[Any]) -> set[Any]:
    """Return the selected products, or those below the selected categories, and their variants."""
    if issubclass(objects.model, Category):
        paths = tuple(objects.values_list("path", flat=True))
        all_paths = Category.objects.values_list("pk", "path")
        category_pks = [pk for pk, path in all_paths if path.startswith(paths)]
        objects = Product.objects.filter(categories__in=category_pks)
    elif not issubclass(objects.model, Product):
        return set()
    selected_pks = objects.order_by().values("pk")
    products = Product.objects.filter(Q(pk__in=selected_pks) | Q(parent__in=selected_pks))
    return set(products.values_list("pk", flat=True))
