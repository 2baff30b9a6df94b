"""Forms for attributes, their labels, and concepts."""

from typing import Any

from django import forms
from django.conf import settings as django_settings
from django.utils.translation import gettext_lazy as _

from shopsearch.admin.fields import ProductField, get_selected_index
from shopsearch.admin.mixins import IndexedForm
from shopsearch.annotation.topics import find_topic, get_numeric_fields, normalize_whitespace
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.models import Topic
from shopsearch.serving.catalog_cache import get_catalog

EXAMPLE_FIELDS = ("example_1", "example_2", "example_3")
CATEGORY_LABELS = {
    "footwear": _("Footwear"),
    "tops": _("Tops"),
    "bottoms": _("Trousers and skirts"),
    "dresses": _("Dresses"),
    "bags": _("Bags"),
    "jewellery": _("Jewellery and watches"),
    "accessories": _("Accessories"),
    "furniture": _("Furniture"),
    "homeware": _("Homeware"),
    "other": _("Other products"),
}


class TopicForm(IndexedForm):
    kind: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.kind = self.kind

    def clean_key(self) -> str:
        key = normalize_whitespace(self.cleaned_data["key"])
        index_name = self.instance.index or self["index"].value()
        duplicate = find_topic(index_name, self.kind, key)
        if duplicate and duplicate.pk != self.instance.pk:
            message = _("“%(word)s” is already there.")
            raise forms.ValidationError(message, "unique", {"word": duplicate})
        return key


class AttributeForm(TopicForm):
    kind = Topic.Kind.ATTRIBUTE
    field = forms.ChoiceField(
        label=_("Numeric field"),
        required=False,
        help_text=_("Order products by a number that the shop holds, instead of by their photos."),
    )
    categories = forms.MultipleChoiceField(
        label=_("Applies to"),
        required=False,
        choices=CATEGORY_LABELS.items(),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Tick none to have it decided from the word and the photos."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        index = get_selected_index(self)
        try:
            numeric_fields = get_numeric_fields(get_catalog(index)) if index else []
        except IndexNotReadyError:
            numeric_fields = []
        names = sorted({*numeric_fields, self.instance.field} - {""})
        field = self.fields["field"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", _("None")), *((name, name) for name in names)]
        if not self.instance.pk:
            self.fields["key"].help_text = _("An adjective that a photo can show, such as “shiny”.")


class ConceptForm(TopicForm):
    kind = Topic.Kind.CONCEPT
    # Placeholders, replaced by a ProductField for the selected index.
    example_1 = example_2 = example_3 = forms.CharField(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["key"].label = _("Name")
        self.fields["key"].help_text = _("As shoppers will see it, such as “Wedding guest”.")
        self.fields["enabled"].label = _("Published")
        self.fields["enabled"].help_text = _("Shoppers can filter by it, under “collection”.")
        if not self.instance.pk:
            self.initial["enabled"] = False
        for name in EXAMPLE_FIELDS:
            self.fields[name] = ProductField(get_selected_index(self), required=False)
            self.fields[name].label = _("Example")


class AttributeLabelForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        current = {self.instance.language: self.instance.language} if self.instance.pk else {}
        languages = current | dict(django_settings.LANGUAGES)
        self.fields["language"] = forms.ChoiceField(
            label=_("Language"), choices=[("", "---------"), *languages.items()]
        )
