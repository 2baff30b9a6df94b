"""Oscar's catalogue as a product index."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_HALF_EVEN, Decimal
from typing import Any

from babel.numbers import get_currency_precision
from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.fields.files import FieldFile
from django.utils import translation
from oscar.core.loading import get_class, get_model

from shopsearch.contrib.oscar import categories
from shopsearch.index import ProductIndex, get_indexes

Product = get_model("catalogue", "Product")

# Each relation is read on the product and on its parent, from which a variant inherits.
_DISPLAY_PATHS = ("images", "product_class")
_INDEX_PATHS = (
    "categories",
    "attribute_values__attribute",
    "attribute_values__value_option",
    "attribute_values__value_multi_option",
)


class OscarIndex(ProductIndex):
    """Indexes stand-alone products and variants. Variants are grouped by their parent."""

    name = "products"
    title_field = "title"
    group_field = "parent"
    code_fields: Sequence[str] = ("upc", "code", "parent__upc", "stockrecords__partner_sku")
    # Codes of attributes that are facets, in addition to all option and boolean attributes.
    facet_attributes: Sequence[str] = ("size", "colour", "color", "brand")

    _category_names: dict[str, str] | None = None

    def get_queryset(self) -> QuerySet[Any]:
        """`is_public` is per row, so a public variant can have a hidden parent."""
        return Product.objects.filter(
            Q(structure=Product.STANDALONE) | Q(structure=Product.CHILD, parent__is_public=True),
            is_public=True,
        )

    def get_title(self, product: Any) -> str:
        """Prefer the parent's title: a variant's is often only its size."""
        return _get_parent_or_self(product).title or product.title

    def get_url(self, product: Any) -> str:
        """Return the parent's URL, whose page has Oscar's variant selector."""
        return _get_parent_or_self(product).get_absolute_url()

    def get_images(self, product: Any) -> list[FieldFile]:
        images = product.images.all() or _get_parent_or_self(product).images.all()
        sorted_images = sorted(images, key=lambda image: (image.display_order, image.pk))
        return [image.original for image in sorted_images if image.original]

    def get_text(self, product: Any) -> str:
        values = [v.value for v in _get_attribute_values(product) if v.type in ("text", "richtext")]
        parent = _get_parent_or_self(product)
        texts = [product.title, product.description, parent.description, *values]
        return "\n".join(filter(None, dict.fromkeys([*texts, super().get_text(product)])))

    def get_facets(self, product: Any) -> Mapping[str, Any]:
        parent, names = _get_parent_or_self(product), self._category_names
        if names is None:
            names = self._category_names = categories.load_public_names()
        facets = {
            categories.FACET_NAME: categories.build_facet_values(parent.categories.all(), names),
            "type": [parent.product_class.name] if parent.product_class else [],
        }
        for value in _get_attribute_values(product):
            if self._is_facet(value.attribute):
                facets.setdefault(value.attribute.code, []).extend(_iter_facet_values(value))
        return facets | dict(super().get_facets(product))

    def get_numbers(self, product: Any) -> Mapping[str, Any]:
        numbers = {
            value.attribute.code: value.value
            for value in _get_attribute_values(product)
            if value.type in ("integer", "float") and not self._is_facet(value.attribute)
        }
        return numbers | dict(super().get_numbers(product))

    def get_strategy(self, scope: str) -> Any:
        """Return the pricing strategy for `scope`. The default is an anonymous user's."""
        return get_class("partner.strategy", "Selector")().strategy()

    def get_scope_price(self, product: Any, scope: str) -> Decimal | None:
        """Return the price as Oscar displays it: with tax if known, rounded to the minor unit."""
        price = self._get_purchase_info(product, scope).price
        if not price.exists:
            return None
        amount = Decimal(price.incl_tax if price.is_tax_known else price.excl_tax)
        minor_unit = Decimal(10) ** -get_currency_precision(self.get_price_currency(product, scope))
        return amount.quantize(minor_unit, ROUND_HALF_EVEN)

    def get_scope_in_stock(self, product: Any, scope: str) -> bool:
        return bool(self._get_purchase_info(product, scope).availability.is_available_to_buy)

    def get_currency(self, scope: str) -> str:
        return str(settings.OSCAR_DEFAULT_CURRENCY)  # type: ignore[misc]

    def get_price_currency(self, product: Any, scope: str) -> str:
        return self._get_purchase_info(product, scope).price.currency or self.get_currency(scope)

    def prefetched(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        self._category_names = None  # Reloaded once per batch of products.
        return super().prefetched(queryset)

    def get_field_paths(self) -> list[tuple[str, str]]:
        prefixes = ("", "parent__")
        return [
            *super().get_field_paths(),
            ("related", "stockrecords"),
            *(("related", prefix + path) for path in _DISPLAY_PATHS for prefix in prefixes),
            *(("facet_fields", prefix + path) for path in _INDEX_PATHS for prefix in prefixes),
        ]

    def _get_purchase_info(self, product: Any, scope: str) -> Any:
        return self.get_strategy(scope).fetch_for_product(product)

    def _is_facet(self, attribute: Any) -> bool:
        is_choice = attribute.type in ("option", "multi_option", "boolean")
        return is_choice or attribute.code in self.facet_attributes


def get_oscar_indexes() -> list[ProductIndex]:
    return [index for index in get_indexes() if issubclass(index.model, Product)]


def _get_parent_or_self(product: Any) -> Any:
    return product.parent if product.parent_id else product


def _get_attribute_values(product: Any) -> list[Any]:
    """Return the parent's attribute values, overridden by the variant's."""
    values = (*_get_parent_or_self(product).attribute_values.all(), *product.attribute_values.all())
    by_code = {value.attribute.code: value for value in values if value.value is not None}
    return [by_code[code] for code in sorted(by_code)]


def _iter_facet_values(value: Any) -> Iterator[str]:
    if value.type == "multi_option":
        yield from sorted(str(option) for option in value.value)
    elif value.type == "float":
        yield f"{value.value:g}"
    else:
        # Use the default language, not that of the request that saved the product.
        with translation.override(settings.LANGUAGE_CODE):
            text = str(value.value_as_text)
        yield text
