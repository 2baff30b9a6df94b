"""Latency of the annotation page's next-item request, in an indexed example shop.

SHOP_DATA=directory python -m benchmarks.performance.annotation_page

Answers at random for the first attribute and a new concept, then rolls back. Two annotators
alternate, so every answer updates their reliability estimates.
"""

import random
import time

import numpy as np
from django.contrib.auth import get_user_model
from django.db import transaction
from django.test import Client

import shopsearch
from benchmarks.common.example_shop import configure_django

ANSWER_COUNT = 120


def main() -> None:
    configure_django()
    from shopsearch.annotation.topics import get_attribute_topics, get_or_create_topic
    from shopsearch.models import Topic

    index, rng = shopsearch.get_index(), random.Random(0)
    with transaction.atomic():
        clients = [Client(headers={"host": "localhost"}) for _ in range(2)]
        for n, client in enumerate(clients):
            client.force_login(get_user_model().objects.create_superuser(f"benchmark-{n}"))
        attribute = get_attribute_topics(index).filter(field="")[0]
        concept = get_or_create_topic(index, Topic.Kind.CONCEPT, "benchmark party", enabled=False)
        for topic, answers in ((attribute, ["left", "same", "right"]), (concept, ["yes", "no"])):
            url, latencies = f"/admin/shopsearch/lesson/{topic.pk}/", []
            for turn in range(ANSWER_COUNT):
                client = clients[turn % 2]
                if turn % 20 == 0:
                    client.post(f"{url}fit/")
                ids = [product["id"] for product in client.post(f"{url}turn/").json()["products"]]
                fields = dict(zip(("first", "second"), ids, strict=False))
                start_time = time.perf_counter()
                client.post(f"{url}turn/", {"action": rng.choice(answers), **fields})
                latencies += [time.perf_counter() - start_time] if ids else []
            median, p95 = 1000 * np.percentile(latencies, [50, 95])
            label = f"{topic.kind}, {topic.judgements.count():,} answers"
            print(f"{label}: median {median:.0f} ms, p95 {p95:.0f} ms")
        transaction.set_rollback(True)


if __name__ == "__main__":
    main()
