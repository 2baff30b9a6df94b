"""An in-process REST API client for the example shop."""

from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.test import Client

import shopsearch
from benchmarks.common.catalogs import OUTPUT_DIRECTORY
from benchmarks.common.example_shop import configure_django

Json = dict[str, Any]


class InProcessApiClient:
    def __init__(self, catalog_path: Path) -> None:
        """Import and index `catalog_path`. Rate limiting is enabled, with unreachable limits."""
        limits = '{"RATE_LIMITS": {"requests": "99999/min", "encoder": "99999/min"}}'
        directory = OUTPUT_DIRECTORY / f"shop-{catalog_path.stem}"
        configure_django(SHOP_DATA=str(directory), SHOPSEARCH=limits)
        call_command("import_catalog", str(catalog_path))
        call_command("shopsearch_index")
        shopsearch.warm_up()
        self._client = Client(headers={"Host": "localhost"})

    def get(self, path: str, **query: Any) -> Json:
        return _parse_response(self._client.get(f"/search/api/v1/{path}", query))

    def post(self, path: str, **body: Any) -> Json:
        options: Json = {} if "image" in body else {"content_type": "application/json"}
        return _parse_response(self._client.post(f"/search/api/v1/{path}", body, **options))

    def start_image_session(self, kind: str, image_path: Path) -> Json:
        session_id = self.post("sessions/")["id"]
        with image_path.open("rb") as file:
            return self.post(f"sessions/{session_id}/turns/", kind=kind, image=file)


def _parse_response(response: Any) -> Json:
    if response.status_code >= 300:
        raise RuntimeError(f"HTTP {response.status_code}: {response.text}")
    body: Json = response.json()
    return body
