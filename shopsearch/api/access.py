"""The shop's authentication, permissions and request rate limit, for the API and the page."""

import copy
from typing import Any

from django.http import HttpRequest
from django.utils.module_loading import import_string
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request, clone_request
from rest_framework.views import APIView

from shopsearch.api.throttling import apply_throttle
from shopsearch.conf import settings


class AccessControlledView(APIView):
    def get_authenticators(self) -> list[Any]:
        return [import_string(path)() for path in settings.AUTHENTICATION_CLASSES]

    def get_permissions(self) -> list[Any]:
        return [import_string(path)() for path in settings.PERMISSION_CLASSES]

    def perform_authentication(self, request: Request) -> None:
        apply_throttle(request._request, "requests", self.kwargs.get("id"))
        self.authenticate_request(request)

    def authenticate_request(self, request: Request) -> None:
        # With no authenticators, DRF would replace `request.user`, which `get_scope` may read.
        if request.authenticators:
            super().perform_authentication(request)

    def check_throttles(self, request: Request) -> None:
        """Do nothing: `perform_authentication` throttles first, so that failed attempts count."""


def authorize_request(request: HttpRequest, method: str, session_id: object = None) -> HttpRequest:
    """Apply the access checks of an API call with `method` to a page's `request`.

    Returns a copy with the authenticated `user`, since the host's page may still use the original.
    """
    request, view = copy.copy(request), AccessControlledView()
    view.setup(request, **({"id": session_id} if session_id else {}))
    view.request = clone_request(view.initialize_request(request), method)
    try:
        view.perform_authentication(view.request)
        view.check_permissions(view.request)
    except (AuthenticationFailed, NotAuthenticated) as error:
        if not view.get_authenticate_header(view.request):  # As in `APIView.handle_exception`.
            error.status_code = 403
        raise
    return request
