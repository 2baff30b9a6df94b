"""The base class of admin pages that are not a model's add, change or delete views."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST, require_safe


class PageAdmin(admin.ModelAdmin):
    """A read-only admin without the default URLs, which expose primary keys."""

    def get_urls(self) -> list[URLPattern]:
        return [self.build_route("", self.changelist_view, "changelist")]

    def build_route(
        self, pattern: str, view: Callable[..., HttpResponse], name: str, *, post: bool = False
    ) -> URLPattern:
        """Return a URL pattern for `view` that requires the model's view permission."""

        def protected_view(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not self.has_view_permission(request):
                raise PermissionDenied
            return view(request, **kwargs)

        name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        admin_view = self.admin_site.admin_view(
            (require_POST if post else require_safe)(protected_view)
        )
        # ATOMIC_REQUESTS would hold SQLite's write lock for the seconds of a report or a refit.
        return path(pattern, transaction.non_atomic_requests(admin_view), name=name)

    def render_page(
        self, request: HttpRequest, template: str, title: str, **context: Any
    ) -> HttpResponse:
        request.current_app = self.admin_site.name
        context |= self.admin_site.each_context(request) | {"opts": self.opts, "title": title}
        return TemplateResponse(request, f"admin/shopsearch/{template}", context)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
