"""Serve uploaded and generated images, at the secret URLs that a session's state contains."""

from django.http import FileResponse, Http404
from rest_framework.request import Request

from shopsearch.api.views.base import BaseApiView
from shopsearch.sessions.repository import get_session_index
from shopsearch.sessions.uploads import find_upload, read_upload


class UploadView(BaseApiView):
    def get(self, request: Request, number: int, secret: str) -> FileResponse:
        session, name = find_upload(number, secret)
        get_session_index(session, self.http_request)  # Raises for a request from another scope.
        try:
            response = FileResponse(read_upload(name))
        except FileNotFoundError as error:
            raise Http404 from error
        response["Content-Type"] = f"image/{name.rpartition('.')[2]}"
        response["Cache-Control"] = "private, max-age=3600"
        response["X-Robots-Tag"] = "noindex"
        return response
