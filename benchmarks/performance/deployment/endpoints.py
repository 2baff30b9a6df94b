"""Time every endpoint, page and command of a deployment, except training and evaluation."""

import csv
import random
from pathlib import Path
from typing import Any

import httpx
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client

from benchmarks.common.timing import time_call
from benchmarks.resilience.load_generator import build_sketch_request
from benchmarks.resilience.stack import ServiceStack, WebNode
from catalog.models import Product
from shopsearch.analytics.exports import EXPORTS
from shopsearch.index import ProductIndex
from shopsearch.models import Rule, Topic

REPEAT_COUNT = 3
Timings = dict[str, list[float]]  # Milliseconds per repetition, by request.


class EndpointBenchmark:
    def __init__(self, node: WebNode, index: ProductIndex) -> None:
        self.timings: Timings = {}
        self._index, self._api_path = index, httpx.URL(node.api_url).path
        self._client = httpx.Client(
            base_url=httpx.URL(node.api_url).join("/"), timeout=300, trust_env=False
        )

    def run(self) -> Timings:
        staff_client = Client()
        staff_client.force_login(
            User.objects.get_or_create(username="staff", defaults=_SUPERUSER)[0]
        )
        cookie = settings.SESSION_COOKIE_NAME
        with self._client:
            self._client.cookies.set(cookie, staff_client.cookies[cookie].value)
            for seed in range(REPEAT_COUNT):
                values = self._request_api(random.Random(seed))
                self._request_storefront(values)
                self._request_admin(values)
        return self.timings

    def _send(self, method: str, path: str, values: dict[str, Any], **body: Any) -> httpx.Response:
        """Format `path` with `values`, and record the latency under `path` and the turn kind."""
        csrf_header = {"X-CSRFToken": self._client.cookies.get(settings.CSRF_COOKIE_NAME) or ""}
        url = path.replace("api/", self._api_path).format(**values)
        headers = csrf_header | body.pop("headers", {})
        response = self._client.request(method, url, headers=headers, **body)
        assert not response.is_error, f"{method} {url}: {response.status_code} {response.text:.300}"
        kind = (body.get("json") or body.get("data") or {}).get("kind", "")
        milliseconds = 1000 * response.elapsed.total_seconds()
        self.timings.setdefault(f"{method} {path} {kind}".strip(), []).append(milliseconds)
        return response

    def _request_api(self, rng: random.Random) -> dict[str, Any]:
        query = f"{rng.choice(['red', 'black', 'tan'])} leather boots {rng.random():.2}"
        state = self._send("POST", "api/sessions/", {}, json={"text": query}).json()
        product = state["results"][rng.randrange(12)]
        values = {**state, "query": query, "product": product["id"], "thumbnail": product["image"]}
        photo = {"image": self._send("GET", "{thumbnail}", values).content}
        session = "api/sessions/{id}/"
        for request in (build_sketch_request(rng), {"data": {"kind": "photo"}, "files": photo}):
            response = self._send("POST", f"{session}turns/", values, **request)
        for turn in (
            *({"kind": kind, "product": product["id"]} for kind in ("like", "view", "found")),
            {"kind": "dislike", "product": state["results"][-1]["id"]},
            {"kind": "text", "text": "less pointy, lether, under 200"},
            {"kind": "skip"},
        ):
            self._send("POST", f"{session}turns/", values, json=turn)
        values["upload_url"] = response.json()["turns"][1]["image"]
        self._send("POST", f"{session}turns/2/render/", values)
        self._send("POST", "api/search/", values, files=photo)
        for path in (
            *(session + suffix for suffix in _SESSION_PATHS),
            *(f"api/{suffix}" for suffix in _API_PATHS),
            "{upload_url}",
        ):
            self._send("GET", path, values)
        copy = self._send(
            "POST", "api/sessions/?copy", values, json={"from": state["share"]}
        ).json()
        for suffix in ("turns/3/", "chips/t4/", ""):
            self._send("DELETE", session + suffix, copy)
        return values

    def _request_storefront(self, values: dict[str, Any]) -> None:
        for path in _STOREFRONT_PATHS:
            self._send("GET", path, values)
        like = {"kind": "like", "product": values["product"], "page": "/search/?q=boots"}
        self._send("POST", "/search/act/", values, data=like, headers={"Shopsearch-Parts": "1"})
        self._send("POST", "/basket/add/", values, data={"product": values["product"]})

    def _request_admin(self, values: dict[str, Any]) -> None:
        index = self._index.name
        concept, _ = Topic.objects.get_or_create(index=index, kind="concept", key="Western")
        topics = {"attribute": Topic.objects.get(key="pointy").pk, "concept": concept.pk}
        rule = Rule.objects.get_or_create(index=index, product=values["product"], query="boots")[0]
        values = {**values, **topics, "index": index, "rule": rule.pk}
        changelists = [f"{m._meta.app_label}/{m._meta.model_name}/" for m in admin.site._registry]
        exports = [f"shopsearch/insight/{table}.csv" for table in EXPORTS]
        for path in ("", *changelists, *_ADMIN_PATHS, *exports):
            self._send("GET", f"/admin/{path}", values)
        for topic in topics:
            for action in ("fit", "turn"):
                self._send("POST", f"/admin/shopsearch/lesson/{{{topic}}}/{action}/", values)


def time_commands(stack: ServiceStack) -> Timings:
    """Timings include interpreter startup. The import and the indexing find no changes."""
    with (stack.directory / "products.csv").open("w", newline="") as file:
        rows = Product.objects.values_list("id", "title", "price").iterator()
        csv.writer(file).writerows([("id", "title", "price"), *rows])
    timings = {}
    for command in _COMMANDS:
        arguments = [_resolve_argument(stack.directory, argument) for argument in command.split()]
        process = stack.start_command("staff", *arguments)
        milliseconds, (output, _) = time_call(process.communicate)
        assert not process.returncode, f"{command}: {output}"
        timings[f"manage.py {command}"] = [milliseconds]
    return timings


def _resolve_argument(directory: Path, argument: str) -> str:
    return str(directory / argument) if argument.endswith(".csv") else argument


_SUPERUSER = {"is_staff": True, "is_superuser": True}
_COMMANDS = (
    "check",
    "migrate",
    "import_catalog products.csv --decimal .",
    "shopsearch_index",
    "shopsearch_status",
    "shopsearch_warm_up",
    "shopsearch_attributes",
    "shopsearch_attributes --scores scores.csv",
    "shopsearch_attributes --export judgements.csv",
)
_SESSION_PATHS = (
    "",
    "results/?limit=100",
    "results/?offset=1500",
    "results/?sort=price&offset=480",
    "prompt/?kind=pick",
    "prompt/?kind=question",
    "why/?product={product}",
    "why/?product=s0000007",
)
_API_PATHS = (
    "shares/{share}/",
    "search/",
    "search/?q={query}",
    "search/?q=s0000007",
    "search/?sort=-price",
    "search/?q=boots&facet=range:rare",
    "similar/?product={product}",
    "suggestions/?q=leather+s",
    "suggestions/?q=sandles",
    "schema/",
    "docs/",
)
_STOREFRONT_PATHS = (
    "/",
    "/category/Boots > Ankle/",
    "/product/{product}/",
    "/basket/",
    "/search/",
    "/search/?q={query}",
    "/search/?s={share}",
    "/search/?s={share}&about={product}",
)
_ADMIN_PATHS = (
    "catalog/product/?q=frye",
    "catalog/product/{product}/change/",
    *(
        f"shopsearch/{model}/add/"
        for model in ("rule", "synonym", "attributetopic", "concepttopic")
    ),
    "shopsearch/rule/{rule}/change/",
    "shopsearch/rule/products/?index={index}&term=fry",
    "shopsearch/rule/products/?index={index}&term=no such thing",
    "shopsearch/rule/photo/?index={index}&id={product}",
    "shopsearch/preview/?q={query}&product=s0000007",
    "shopsearch/pastsearch/{share}/",
    "shopsearch/attributetopic/{attribute}/change/",
    "shopsearch/attributetopic/{attribute}/layout/",
    "shopsearch/concepttopic/{concept}/change/",
    "shopsearch/concepttopic/{concept}/layout/",
    "shopsearch/lesson/{attribute}/",
)
