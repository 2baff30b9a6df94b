"""A test client for the REST API."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image, ImageFilter

from tests.support.images import encode_image

API_ROOT = "/search/api/v1/"


class ApiClient:
    def __init__(self, **request_defaults):
        self.client = Client(enforce_csrf_checks=True, **request_defaults)
        self.state = None

    @property
    def url(self):
        return f"{API_ROOT}sessions/{self.state['id']}/"

    @property
    def result_ids(self):
        return [product["id"] for product in self.state["results"]]

    @property
    def total_count(self):
        return self.state["count"] + self.state["related_count"]

    @property
    def chip_ids(self):
        """Chip IDs by label."""
        return {chip["label"]: chip["id"] for chip in self.state["chips"]}

    def start_session(self, **body):
        response = self.client.post(f"{API_ROOT}sessions/", body, "application/json")
        return self._store_state(response, 201)

    def post_turn(self, kind, headers=None, **fields):
        """Post a turn and return the response without checking its status."""
        body = {"kind": kind, **fields}
        if "image" in body:
            body["image"] = make_upload(body["image"])
            return self.client.post(f"{self.url}turns/", body, headers=headers)
        return self.client.post(
            f"{self.url}turns/", json.dumps(body), "application/json", headers=headers
        )

    def add_turn(self, kind, **fields):
        return self._store_state(self.post_turn(kind, **fields), 201)

    def add_text(self, text):
        return self.add_turn("text", text=text)

    def undo_turn(self, position=-1):
        turn_id = self.state["turns"][position]["id"]
        return self._store_state(self.client.delete(f"{self.url}turns/{turn_id}/"), 200)

    def remove_chip(self, chip_id):
        return self._store_state(self.client.delete(f"{self.url}chips/{chip_id}/"), 200)

    def reload_state(self):
        return self._store_state(self.client.get(self.url), 200)

    def get_json(self, url, **query):
        response = self.client.get(url, query or None)
        assert response.status_code == 200, response.content
        return response.json()

    def get_all_results(self, limit=100, **query):
        """Return the results of all pages, by following `next`."""
        page, products = self.get_json(f"{self.url}results/", limit=limit, **query), []
        while page["next"]:
            products += page["results"]
            page = self.get_json(page["next"])
        return products + page["results"]

    def _store_state(self, response, expected_status):
        assert response.status_code == expected_status, response.content
        self.state = response.json()
        return self.state


def make_upload(image):
    return SimpleUploadedFile("image", image if isinstance(image, bytes) else encode_image(image))


def render_outline(shoe):
    """Return the edges of `shoe` in black on a transparent background, like a canvas export."""
    edges = shoe.image.convert("L").filter(ImageFilter.FIND_EDGES).point(lambda v: 255 * (v > 40))
    sketch = Image.new("RGBA", edges.size)
    sketch.putalpha(edges.filter(ImageFilter.MaxFilter(3)))
    return sketch.crop((4, 4, edges.width - 4, edges.height - 4))


def get_shoe_id(product_id):
    """Return `product_id` without its size suffix."""
    return product_id.rpartition("-")[0]


def parse_error(response):
    """Return `(status, error code, field names)` of an error response."""
    body = response.json()
    assert body.keys() == {"code", "message", "fields"}
    assert body["message"]
    return response.status_code, body["code"], list(body["fields"])
