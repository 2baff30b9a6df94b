"""Base classes for the forms and admins of models that have an `index` field."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from shopsearch.admin.fields import IndexField
from shopsearch.index import get_indexes


class IndexedForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["index"] = IndexField(disabled=self.instance.pk is not None)


class IndexedAdmin(admin.ModelAdmin):
    """Shows the `index` column and filter only if several indexes are registered."""

    form = IndexedForm
    save_as = True

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*self.list_display, *self._get_index_columns()]

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [*self._get_index_columns(), *self.list_filter]

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        if obj and not self.has_change_permission(request, obj):
            kwargs["form"] = forms.ModelForm
        return super().get_form(request, obj, *args, **kwargs)

    def _get_index_columns(self) -> list[str]:
        return ["index"] if len(get_indexes()) > 1 else []
