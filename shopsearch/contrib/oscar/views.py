"""Replacements for Oscar's search, catalogue and category views."""

from typing import Any
from urllib.parse import unquote

from django.http import Http404, HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django.views.generic import TemplateView
from oscar.apps.search.signals import user_search

from shopsearch.contrib.oscar import categories
from shopsearch.contrib.oscar.index import get_oscar_indexes
from shopsearch.index import get_index


class BaseSearchView(TemplateView):
    index = ""  # The index name, needed if several indexes cover Oscar's Product model.

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        name = self.index or get_oscar_indexes()[0].name
        return super().get_context_data(index="" if name == get_index().name else name, **kwargs)


class SearchView(BaseSearchView):
    template_name = "shopsearch/oscar/search.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # For Oscar's search analytics, whose column has max_length=255.
        if query := request.GET.get("q", "").replace("\0", "").strip()[:255]:
            user_search.send(sender=self, session=request.session, user=request.user, query=query)
        return super().get(request, *args, **kwargs)


class CatalogueView(BaseSearchView):
    template_name = "shopsearch/oscar/browse.html"
    extra_context = {"summary": _("All products")}


class CategoryView(BaseSearchView):
    template_name = "shopsearch/oscar/category.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        category = get_object_or_404(categories.Category, pk=kwargs["pk"])
        if not (category.is_public or request.user.is_staff):
            raise Http404("No such category.")
        if unquote(url := category.get_absolute_url()) != unquote(request.path):
            return HttpResponsePermanentRedirect(url)
        facets = {categories.FACET_NAME: [categories.format_facet_value(category)]}
        return self.render_to_response(self.get_context_data(category=category, facets=facets))
