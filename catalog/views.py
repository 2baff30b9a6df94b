"""The home, category, product and basket pages."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from catalog.basket import Basket, sum_by_currency
from catalog.featured import get_featured_products, get_top_categories
from catalog.models import Product
from catalog.variants import get_variant_choices
from shopsearch.sessions import record_found

PUBLIC_PRODUCTS = Product.objects.filter(is_public=True).prefetch_related("photos")


@require_safe
def show_home(request: HttpRequest) -> HttpResponse:
    categories = get_top_categories()
    products = get_featured_products(len(categories) + 16)
    by_category = {product.facets.get("category", [""])[0]: product for product in products[::-1]}
    context = {
        "categories": [(name, by_category[name]) for name in categories if name in by_category],
        "hero_products": products[len(categories) :][:4],
        "products": products[-12:],
    }
    return render(request, "shop/home.html", context)


@require_safe
def show_category(request: HttpRequest, name: str) -> HttpResponse:
    return render(request, "shop/category.html", {"name": name, "facets": {"category": [name]}})


@require_safe
def show_product(request: HttpRequest, id: str) -> HttpResponse:
    product = _get_public_product(id)
    variants = list(PUBLIC_PRODUCTS.filter(group=product.group).order_by("id"))
    context = {"product": product, "choices": get_variant_choices(product, variants)}
    return render(request, "shop/product.html", context)


@require_safe
def show_basket(request: HttpRequest) -> HttpResponse:
    lines = Basket(request.session).get_lines()
    return render(request, "shop/basket.html", {"lines": lines, "totals": sum_by_currency(lines)})


@require_POST
def add_to_basket(request: HttpRequest) -> HttpResponse:
    product = _get_public_product(request.POST.get("product", ""))
    if not Basket(request.session).add_product(product):
        messages.warning(request, _("Sorry, we cannot add any more of this."))
        return redirect(product)
    record_found(request, product)
    return redirect("basket")


@require_POST
def remove_from_basket(request: HttpRequest) -> HttpResponse:
    Basket(request.session).remove_product(request.POST.get("product", ""))
    return redirect("basket")


def _get_public_product(product_id: str) -> Product:
    if "\0" in product_id:  # PostgreSQL rejects NUL in a query parameter.
        raise Http404
    return get_object_or_404(PUBLIC_PRODUCTS, id=product_id)
