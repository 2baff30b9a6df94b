"""Signal receivers for basket additions and category changes."""

from typing import Any

from django.db.models import Q
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.http import HttpRequest
from oscar.apps.basket.signals import basket_addition
from treebeard.mp_tree import path_updated

from shopsearch.contrib.oscar.categories import Category
from shopsearch.contrib.oscar.index import Product
from shopsearch.sessions import record_found
from shopsearch.signal_handlers import changed


@receiver(basket_addition)
def handle_basket_addition(product: Any, request: HttpRequest | None = None, **kwargs: Any) -> None:
    if request is not None:
        record_found(request, product)


@receiver(post_save, sender=Category)
def handle_category_save(instance: Any, created: bool, raw: bool, **kwargs: Any) -> None:
    if not (created or raw):
        _record_subtree_change(instance.path)


@receiver(path_updated, sender=Category)
def handle_category_move(new_path: str, **kwargs: Any) -> None:
    _record_subtree_change(new_path)


def _record_subtree_change(path: str) -> None:
    member_pks = Product.objects.filter(categories__path__startswith=path).values("pk")
    products = Product.objects.filter(Q(pk__in=member_pks) | Q(parent__in=member_pks))
    changed(Product, products.values_list("pk", flat=True))
