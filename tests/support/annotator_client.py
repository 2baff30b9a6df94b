"""A simulated annotator who labels the synthetic shoes from their generator parameters."""

import numpy as np

from shopsearch.models import Topic
from shopsearch.serving.catalog_cache import get_catalog
from tests.support.users import ADMIN_ROOT, create_staff_client


def map_shoes_by_product_id(shoes):
    return {document.id: shoe for shoe in shoes for document in shoe.documents}


def make_shaft_oracle(shoes):
    """Return a function that answers which of two products has the higher shaft."""
    shoes_by_id = map_shoes_by_product_id(shoes)

    def compare_shafts(left_id, right_id):
        difference = shoes_by_id[left_id].shaft - shoes_by_id[right_id].shaft
        return "same" if difference == 0 else "left" if difference > 0 else "right"

    return compare_shafts


def get_attribute_scores(index, key, shoes):
    catalog = get_catalog(index)
    rows = [catalog.get_row(shoe.product_id) for shoe in shoes]
    return catalog.get_candidates(rows).attribute_scores[list(catalog.attributes).index(key)]


def compute_shaft_correlation(index, key, shoes):
    scores = get_attribute_scores(index, key, shoes)
    return np.corrcoef(scores, [shoe.shaft for shoe in shoes])[0, 1]


class AnnotatorClient:
    def __init__(self, topic_key, *permissions):
        self.client = create_staff_client("teach", *permissions)
        self.url = f"{ADMIN_ROOT}lesson/{Topic.objects.get(key=topic_key).pk}/"
        self.send_action("show")

    @property
    def product_ids(self):
        return [product["id"] for product in self.state["products"]]

    def send_action(self, action, ids=None):
        ids = [] if action in ("show", "undo") else ids or self.product_ids
        fields = dict(zip(("first", "second"), ids, strict=False))
        response = self.client.post(f"{self.url}turn/", {"action": action, **fields})
        assert response.status_code == 200
        self.state = response.json()

    def request_fit(self):
        assert self.client.post(f"{self.url}fit/").status_code == 200
        self.send_action("show")

    def answer_items(self, oracle, count):
        for answer_count in range(1, count + 1):
            self.send_action(oracle(*self.product_ids))
            if answer_count % 10 == 0 or answer_count == count:
                self.request_fit()
