"""The OpenAPI description of each operation."""

from dataclasses import dataclass, field
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter

from shopsearch.api.serializers import requests, responses
from shopsearch.sessions.turn_types.photo import PhotoTurnSerializer

JSON, MULTIPART = "application/json", "multipart/form-data"

_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "maxLength": 255},
    OpenApiParameter.HEADER,
    description="Any unique text. A retry with the same one counts once.",
)
# Some client generators support only application/octet-stream.
_IMAGE_TYPES = ("image/png", "image/jpeg", "application/octet-stream")
_CREATED = {201: responses.StateSerializer}
_PAGE = {200: responses.PageSerializer}
_SEARCH_PARAMETERS = [requests.SearchQuerySerializer, requests.StateQuerySerializer]


@dataclass(frozen=True)
class ApiOperation:
    id: str
    summary: str
    responses: dict[Any, Any] = field(default_factory=lambda: {200: responses.StateSerializer})
    parameters: list[Any] = field(default_factory=lambda: [requests.StateQuerySerializer])
    request_body: dict[str, Any] | None = None
    error_statuses: tuple[int, ...] = ()


# Keyed by URL name and HTTP method.
OPERATIONS = {
    ("sessions", "POST"): ApiOperation(
        "start_session",
        "Start or copy a search",
        _CREATED,
        request_body={JSON: requests.CreateSessionSerializer},
    ),
    ("session", "GET"): ApiOperation("get_session", "The state of a search"),
    ("session", "DELETE"): ApiOperation(
        "delete_session", "Delete a search and its pictures", {204: None}, []
    ),
    ("turns", "POST"): ApiOperation(
        "add_turn",
        "Take a turn",
        _CREATED,
        [requests.StateQuerySerializer, _IDEMPOTENCY_KEY],
        {JSON: responses.JSON_TURN_UNION, MULTIPART: responses.ImageTurnSerializer},
        error_statuses=(409,),
    ),
    ("turn", "DELETE"): ApiOperation("undo_turn", "Undo a turn"),
    ("chip", "DELETE"): ApiOperation("remove_chip", "Remove a chip"),
    ("render", "POST"): ApiOperation("render_sketch", "Generate a picture from a sketch"),
    ("results", "GET"): ApiOperation(
        "get_results", "A page of results", _PAGE, [requests.PageQuerySerializer]
    ),
    ("prompt", "GET"): ApiOperation(
        "get_prompt",
        "A prompt of a preferred kind",
        {200: responses.PROMPT_UNION},
        [requests.PromptQuerySerializer],
    ),
    ("why", "GET"): ApiOperation(
        "get_why",
        "Why a product matches",
        {200: responses.ExplanationSerializer},
        [requests.ProductQuerySerializer],
    ),
    ("share", "GET"): ApiOperation("get_share", "Look at a shared search"),
    ("picture", "GET"): ApiOperation(
        "get_picture",
        "A picture whose URL the state gave",
        {(200, media_type): OpenApiTypes.BINARY for media_type in _IMAGE_TYPES},
        [],
    ),
    ("search", "GET"): ApiOperation(
        "search", "Search once, keeping nothing", parameters=_SEARCH_PARAMETERS
    ),
    ("search", "POST"): ApiOperation(
        "search_by_photo",
        "Search once by a photo, keeping nothing",
        parameters=_SEARCH_PARAMETERS,
        request_body={MULTIPART: PhotoTurnSerializer},
    ),
    ("similar", "GET"): ApiOperation(
        "similar",
        "Products like one",
        _PAGE,
        [requests.SimilarQuerySerializer, requests.PageQuerySerializer],
    ),
    ("suggestions", "GET"): ApiOperation(
        "suggest",
        "Finish what is being typed",
        {200: responses.SuggestionListSerializer},
        [requests.SuggestionsQuerySerializer],
    ),
}
