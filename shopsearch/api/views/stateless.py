"""Search views that create no session."""

from rest_framework.request import Request
from rest_framework.response import Response

from shopsearch.api import search_inputs
from shopsearch.api.serializers import requests
from shopsearch.api.views.base import BaseApiView
from shopsearch.sessions import service
from shopsearch.sessions.autocomplete import serialize_suggestions
from shopsearch.sessions.presentation.state import serialize_page, serialize_state
from shopsearch.sessions.turn_types.photo import PhotoTurnSerializer
from shopsearch.sessions.types import Json
from shopsearch.sessions.visibility import VisibleProducts


class StatelessSearchView(BaseApiView):
    def get(self, request: Request) -> Response:
        return self._run_search(photo=None)

    def post(self, request: Request) -> Response:
        return self._run_search(PhotoTurnSerializer.parse(request.data))

    def _run_search(self, photo: Json | None) -> Response:
        request = self.http_request
        page = requests.StateQuerySerializer.parse_page(request.GET)
        search, turns = search_inputs.parse_stateless_search(request, request.GET, page, photo)
        result = service.run_search(search, turns, page)
        return self.build_paged_response(serialize_state, result, None if photo else request.path)


class SimilarProductsView(BaseApiView):
    def get(self, request: Request) -> Response:
        page = requests.PageQuerySerializer.parse_page(request.query_params)
        inputs = search_inputs.parse_similar_search(self.http_request, request.query_params)
        result = service.find_similar(*inputs, page)
        return self.build_paged_response(serialize_page, result, request.path)


class SuggestionsView(BaseApiView):
    def get(self, request: Request) -> Response:
        params = requests.SuggestionsQuerySerializer.parse(request.query_params)
        index, scope = search_inputs.get_index_and_scope(self.http_request, params)
        products, build_url = VisibleProducts(index, scope), request.build_absolute_uri
        return Response(serialize_suggestions(products, params["q"], params["limit"], build_url))
