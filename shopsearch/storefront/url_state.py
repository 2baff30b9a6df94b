"""The page URL, whose query string holds the state that is needed to render the search."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import parse_qsl, urlencode

from django.core.exceptions import BadRequest
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

# The initial query. The first action replaces it with `s`, the share ID of a new session.
START_PARAMS = ("q", "like")
# `ask` is a prompt kind or `PROMPTS_HIDDEN`; `about` is a product ID.
DISPLAY_PARAMS = ("sort", "offset", "ask", "about")
PROMPTS_HIDDEN = "none"


def drop_empty_values[T](values: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in values.items() if value}


def build_url(path: str, **params: str) -> str:
    """Return `path` with the non-empty `params` as its query string."""
    return f"{path}?{urlencode(drop_empty_values(params))}".rstrip("?")


@dataclass(frozen=True)
class SearchUrl:
    """`url` is the path and query string of the search page, or of the host page that embeds it.

    `index` and the preset `facets` are arguments of the template tag.
    """

    url: str
    index: str = ""
    facets: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def from_action_request(cls, request: HttpRequest) -> Self:
        """Return the URL of the page that posted a form to `action_url`."""
        url = request.POST.get("page", "")
        if not (url.startswith("/") and url_has_allowed_host_and_scheme(url, allowed_hosts=None)):
            url = reverse("shopsearch:search")
        try:
            preset = json.loads(request.GET.get("facets", "{}"))
            facets = {name: list(map(str, values)) for name, values in preset.items()}
        except (AttributeError, RecursionError, TypeError, ValueError) as error:
            raise BadRequest("facets must be a JSON object of lists.") from error
        return cls(url, request.GET.get("index", ""), facets)

    @property
    def action_url(self) -> str:
        facets = json.dumps(self.facets) if self.facets else ""
        return build_url(reverse("shopsearch:act"), index=self.index, facets=facets)

    def __getitem__(self, name: str) -> str:
        """Return the search parameter `name`, or "" if it is absent."""
        if name not in ("s", *START_PARAMS, *DISPLAY_PARAMS):
            raise KeyError(name)
        return dict(self._parse_params()).get(name, "").strip()

    def with_params(self, **params: str) -> Self:
        """Return a copy with `params` set, or removed if empty. Other parameters are preserved."""
        others = [(name, value) for name, value in self._parse_params() if name not in params]
        query = urlencode([*others, *drop_empty_values(params).items()])
        return replace(self, url=f"{self.url.partition('?')[0]}?{query}".rstrip("?"))

    def without_params(self, *names: str) -> Self:
        return self.with_params(**dict.fromkeys(names, ""))

    def reset_display(self) -> Self:
        """Return the URL of the first page with the default prompt. Hidden prompts stay hidden."""
        ask = PROMPTS_HIDDEN if self["ask"] == PROMPTS_HIDDEN else ""
        return self.with_params(offset="", about="", ask=ask)

    def reset_search(self) -> Self:
        """Return the URL of a new search on the same page."""
        return self.reset_display().without_params("s", "sort", *START_PARAMS)

    def _parse_params(self) -> list[tuple[str, str]]:
        return parse_qsl(self.url.partition("?")[2], keep_blank_values=True)
