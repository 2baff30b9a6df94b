"""Views of stored search sessions."""

from typing import Any
from uuid import UUID

from django.urls import reverse
from rest_framework.request import Request
from rest_framework.response import Response

from shopsearch.api.search_inputs import parse_new_session, throttle_turn
from shopsearch.api.serializers import requests
from shopsearch.api.throttling import apply_throttle
from shopsearch.api.views.base import BaseApiView
from shopsearch.sessions import service
from shopsearch.sessions.presentation.explanations import serialize_explanation
from shopsearch.sessions.presentation.state import serialize_page, serialize_prompt, serialize_state
from shopsearch.sessions.ranking import SearchResult
from shopsearch.sessions.turn_types import parse_turn


class BaseSessionView(BaseApiView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Validate the query string before the handler can save a turn."""
        super().initial(request, *args, **kwargs)
        self.page = requests.StateQuerySerializer.parse_page(request.query_params)

    def load_search(self) -> service.Search:
        return service.load_search(self.kwargs["id"], self.http_request)

    def build_state_response(self, result: SearchResult, status: int = 200) -> Response:
        next_path = self.request.path
        if result.session_id:
            next_path = reverse("shopsearch:api:results", args=[result.session_id])
        return self.build_paged_response(serialize_state, result, next_path, status)


class CreateSessionView(BaseSessionView):
    def post(self, request: Request) -> Response:
        search, turns = parse_new_session(self.http_request, request.data)
        result = service.run_search(search, turns, self.page, save=True)
        return self.build_state_response(result, 201)


class SessionView(BaseSessionView):
    def get(self, request: Request, id: UUID) -> Response:
        return self.build_state_response(service.run_search(self.load_search(), page=self.page))

    def delete(self, request: Request, id: UUID) -> Response:
        service.delete_search(self.load_search())
        return Response(status=204)


class SharedSearchView(BaseSessionView):
    def get(self, request: Request, share: UUID) -> Response:
        search = service.load_shared_search(share, self.http_request)
        return self.build_state_response(service.run_search(search, page=self.page))


class CreateTurnView(BaseSessionView):
    def post(self, request: Request, id: UUID) -> Response:
        search = self.load_search()
        idempotency_key = request.META.get("HTTP_IDEMPOTENCY_KEY") or None
        turn = parse_turn(request.data, idempotency_key)
        if idempotency_key:
            requests.IdempotencyKeySerializer.parse({"Idempotency-Key": idempotency_key})
        throttle_turn(self.http_request, turn, id)
        return self.build_state_response(service.run_search(search, [turn], self.page), 201)


class UndoTurnView(BaseSessionView):
    def delete(self, request: Request, id: UUID, turn: int) -> Response:
        return self.build_state_response(service.undo_turn(self.load_search(), turn, self.page))


class RemoveChipView(BaseSessionView):
    def delete(self, request: Request, id: UUID, chip: str) -> Response:
        return self.build_state_response(service.remove_chip(self.load_search(), chip, self.page))


class RenderSketchView(BaseSessionView):
    def post(self, request: Request, id: UUID, turn: int) -> Response:
        search = self.load_search()
        apply_throttle(self.http_request, "encoder", id)
        return self.build_state_response(service.render_sketch(search, turn, self.page))


class ResultsView(BaseSessionView):
    def get(self, request: Request, id: UUID) -> Response:
        result = service.get_results_page(self.load_search(), self.page)
        return self.build_paged_response(serialize_page, result, request.path)


class PromptView(BaseSessionView):
    def get(self, request: Request, id: UUID) -> Response:
        result = service.request_prompt(self.load_search(), self.page.prompt_kind)
        return Response(serialize_prompt(result, request.build_absolute_uri))


class ExplanationView(BaseSessionView):
    def get(self, request: Request, id: UUID) -> Response:
        product_id = requests.ProductQuerySerializer.parse(request.query_params)["product"]
        state = service.build_state(self.load_search())
        return Response(serialize_explanation(state, product_id, request.build_absolute_uri))
