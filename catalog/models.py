"""Products and their images."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

MAX_NAME_LENGTH = 255


def default_currency() -> str:  # Migration 0001 refers to this name.
    return settings.SHOP_CURRENCY


def validate_facets(facets: object) -> None:
    if not isinstance(facets, dict) or not all(
        isinstance(values, list) and all(isinstance(value, str) for value in values)
        for values in facets.values()
    ):
        raise ValidationError(_('Write lists of words, as in {"color": ["Red"], "size": ["39"]}.'))


class Product(models.Model):
    """One purchasable variant. The sizes and colors of a product share a `group`."""

    id = models.CharField(_("id"), primary_key=True, max_length=MAX_NAME_LENGTH)
    group = models.CharField(
        _("group"),
        max_length=MAX_NAME_LENGTH,
        blank=True,
        db_index=True,
        help_text=_("Shared by the variants of one product."),
    )
    title = models.CharField(_("title"), max_length=MAX_NAME_LENGTH)
    description = models.TextField(_("description"), blank=True)
    sku = models.CharField(_("SKU"), max_length=MAX_NAME_LENGTH, blank=True)
    barcode = models.CharField(_("barcode"), max_length=MAX_NAME_LENGTH, blank=True)
    price = models.DecimalField(
        _("price"),
        max_digits=14,
        decimal_places=3,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )
    list_price = models.DecimalField(
        _("list price"),
        max_digits=14,
        decimal_places=3,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=_("The former price, while the product is on sale."),
    )
    currency = models.CharField(
        _("currency"),
        max_length=3,
        default=default_currency,
        validators=[RegexValidator("^[A-Z]{3}$")],
    )
    stock = models.PositiveIntegerField(
        _("stock"), null=True, blank=True, help_text=_("Empty when it never runs out.")
    )
    is_public = models.BooleanField(_("public"), default=True)
    facets = models.JSONField(_("facets"), default=dict, blank=True, validators=[validate_facets])

    class Meta:
        verbose_name = _("product")
        verbose_name_plural = _("products")

    def __str__(self) -> str:
        return self.title

    def save(self, **options: object) -> None:
        self.group = self.group or self.id
        super().save(**options)  # type: ignore[arg-type]

    def get_absolute_url(self) -> str:
        return reverse("product", args=[self.id])

    @property
    def in_stock(self) -> bool:
        return self.stock != 0

    @property
    def brand(self) -> str:
        return ", ".join(self.facets.get("brand", ()))


class Photo(models.Model):
    """A product image; the lowest `position` is the primary one. Variants may share a file."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="photos")
    image = models.ImageField(_("image"), upload_to="photos")
    position = models.PositiveSmallIntegerField(_("position"), default=0)
    # The imported path or URL, which prevents repeated downloads.
    source = models.TextField(editable=False, blank=True)

    class Meta:
        ordering = ["position", "id"]
        verbose_name = _("photo")
        verbose_name_plural = _("photos")

    def __str__(self) -> str:
        return self.image.name or ""
