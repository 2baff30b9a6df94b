"""The inputs of the search service."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shopsearch.core.ranking.results import PAGE_SIZE

type Json = dict[str, Any]
type TurnData = Mapping[str, Any]  # Validated by the turn type's `request_serializer`.
type UrlBuilder = Callable[[str], str]  # Converts a path to the URL that a response contains.


@dataclass(frozen=True)
class PageParams:
    offset: int = 0
    limit: int = PAGE_SIZE
    sort: str = "relevance"
    prompt_kind: str | None = None  # Requested by the user; overrides the policy if available.


@dataclass(frozen=True)
class TurnInput:
    kind: str
    data: TurnData
    idempotency_key: str | None = None
    error_field: str | None = None  # Replaces the field name in an `InvalidRequestError`.
    seen_ids: Sequence[str] = ()  # Not part of `data`, so a retry may report other products.
