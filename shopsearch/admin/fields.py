"""Form fields that select an index, a scope or a product."""

from typing import Any

from django import forms
from django.contrib.admin.widgets import AutocompleteMixin, get_select2_language
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from shopsearch.admin.products import load_cards
from shopsearch.index import ProductIndex, find_index, get_indexes

ALL_SCOPES = "*"


class IndexField(forms.ChoiceField):
    """Hidden if only one index is registered."""

    def __init__(self, **options: Any) -> None:
        names = [index.name for index in get_indexes()]
        super().__init__(
            label=_("Index"),
            choices=[(name, name) for name in names],
            initial=next(iter(names), None),
            widget=forms.HiddenInput if len(names) == 1 else forms.Select,
            error_messages={"required": _("Register an index in product_search.py first.")},
            **options,
        )


def get_selected_index(form: forms.BaseForm) -> ProductIndex | None:
    return find_index(form["index"].value()) or next(iter(get_indexes()), None)


def build_scope_field(index: ProductIndex | None, *, allow_all: bool = False) -> forms.ChoiceField:
    """The field is hidden if `index` has only one scope."""
    scopes = list(index.get_scopes()) if index else []
    choices = [(scope, scope or _("Default")) for scope in scopes]
    return forms.ChoiceField(
        label=_("Scope"),
        choices=[(ALL_SCOPES, _("All")), *choices] if allow_all else choices,
        required=False,
        widget=forms.Select if len(scopes) > 1 else forms.HiddenInput,
    )


class ProductSelect(forms.Select):
    """A Select2 autocomplete widget for products. Only the selected option is rendered."""

    def __init__(self, index: ProductIndex | None) -> None:
        self.index, self.i18n_name = index, get_select2_language()
        attrs = {
            "class": "ss-product-select",
            "data-url": reverse("admin:shopsearch_product_choices"),
            "data-placeholder": _("Type a title, SKU or id"),
            "lang": self.i18n_name or "en",
        }
        super().__init__(attrs)

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        cards = load_cards(self.index, [value] if value else [])
        self.choices = [("", ""), *((card.id, card.title) for card in cards.values())]
        image = cards[value].image if value else None
        return super().get_context(name, value, {**(attrs or {}), "data-image": image or ""})

    @property
    def media(self) -> forms.Media:
        widget_media = forms.Media(
            js=["admin/js/autocomplete.js", "shopsearch/admin/product-select.js"],
            css={"all": ["shopsearch/admin/products.css"]},
        )
        return AutocompleteMixin.media.fget(self) + widget_media  # type: ignore[attr-defined]


class ProductField(forms.CharField):
    """A product ID. `current_id` is valid even if its product has been deleted."""

    def __init__(self, index: ProductIndex | None, current_id: str = "", **options: Any) -> None:
        self.index, self.current_id = index, current_id
        super().__init__(label=_("Product"), strip=False, widget=ProductSelect(index), **options)

    def validate(self, value: str) -> None:
        super().validate(value)
        is_changed = value and value != self.current_id
        if is_changed and not (self.index and self.index.get_existing_products([value])):
            message = _("The shop has no product with the id “%(id)s”.")
            raise forms.ValidationError(message, "unknown", {"id": value})
