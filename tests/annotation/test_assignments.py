import random
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalog.models import Product
from shopsearch.models import Annotator, Assignment, IndexState, Job, Judgement, Topic
from shopsearch.scheduler.dispatch import run_until_finished
from tests.support.annotator_client import (
    AnnotatorClient,
    compute_shaft_correlation,
    make_shaft_oracle,
)
from tests.support.users import ADMIN_ROOT, create_staff_client


def test_annotation_pages_require_teach_permission(shop):
    url = AnnotatorClient("tall").url
    client = create_staff_client("change_attributetopic", "view_annotator")
    assert client.get(f"{ADMIN_ROOT}lesson/").status_code == client.get(url).status_code == 403
    assert client.post(f"{url}turn/").status_code == client.post(f"{url}fit/").status_code == 403
    client = create_staff_client("teach", enforce_csrf_checks=True)
    assert client.get(f"{ADMIN_ROOT}lesson/").status_code == client.get(url).status_code == 200
    assert client.get(f"{ADMIN_ROOT}attributetopic/").status_code == 403
    assert client.post(f"{url}turn/").status_code == 403


def test_answers_override_the_zero_shot_direction(shop, shoes):
    initial_correlation = compute_shaft_correlation(shop, "colorful", shoes)
    annotator = AnnotatorClient("colorful")
    annotator.answer_items(make_shaft_oracle(shoes), 80)
    assert initial_correlation < 0.3 < 0.7 < compute_shaft_correlation(shop, "colorful", shoes)
    assert annotator.state["statistics"]["answers"] == "80"
    assert "%" in annotator.state["statistics"]["accuracy"]
    assert len({frozenset(pair) for pair in Judgement.objects.values_list("first", "second")}) == 80


def test_undo_skip_reload_and_duplicate_answer(shop):
    annotator = AnnotatorClient("tall")
    initial_ids = annotator.product_ids
    annotator.send_action("show")
    assert (annotator.product_ids, annotator.state["undo"]) == (initial_ids, False)
    annotator.send_action("left")
    annotator.send_action("right", initial_ids)
    assert list(Judgement.objects.values_list("first", "second", "answer")) == [(*initial_ids, 1)]
    annotator.send_action("undo")
    assert (annotator.product_ids, Judgement.objects.count()) == (initial_ids, 0)
    annotator.send_action("skip")
    assert set(annotator.product_ids) != set(initial_ids)
    assert annotator.state["statistics"]["cost"] == annotator.state["statistics"]["answers"] == "0"
    assert annotator.client.post(f"{annotator.url}turn/", {"action": "yes"}).status_code == 400


def test_answer_locks_its_topic_and_not_the_index_state(shop):
    annotator = AnnotatorClient("tall")
    with CaptureQueriesContext(connection) as queries:
        annotator.send_action("left")
    statements = [query["sql"].split() for query in queries]
    updated_tables = [words[1].strip('"') for words in statements if words[0] == "UPDATE"]
    assert updated_tables[0] == Topic._meta.db_table
    assert IndexState._meta.db_table not in updated_tables
    assert Judgement.objects.count() == 1


def test_annotation_stops_at_the_budget(shop):
    Topic.objects.filter(key="tall").update(budget=1)
    first_annotator, second_annotator = AnnotatorClient("tall"), AnnotatorClient("tall")
    Annotator.objects.update(price=Decimal("0.40"))
    assert set(first_annotator.product_ids) != set(second_annotator.product_ids)
    first_annotator.send_action("left")
    first_annotator.send_action("left")
    second_annotator.send_action("left")
    assert Judgement.objects.count() == 2
    assert (second_annotator.product_ids, second_annotator.state["message"]) == (
        [],
        "The budget is spent.",
    )
    assert second_annotator.state["statistics"]["cost"] == "0.80 of 1"


def test_hidden_product_is_not_assigned(shop, shoes):
    annotator = AnnotatorClient("tall")
    public_ids = [
        document.id
        for shoe in shoes[:30]
        for document in shoe.documents
        if document.id not in annotator.product_ids
    ]
    Product.objects.exclude(id__in=public_ids).update(is_public=False)
    for action in ("show", "same", "same", "same"):
        annotator.send_action(action)
        assert len(set(annotator.product_ids) & set(public_ids)) == 2


@pytest.mark.parametrize("error_mode", ["inverted", "random"])
def test_unreliable_annotator_is_detected_and_does_not_degrade_the_ranker(shop, shoes, error_mode):
    oracle, rng = make_shaft_oracle(shoes), random.Random(0)
    reliable_annotator = AnnotatorClient("tall", "view_annotator")
    reliable_annotator.answer_items(oracle, 40)
    initial_correlation = compute_shaft_correlation(shop, "tall", shoes)
    Assignment.objects.all().delete()
    noisy_annotator = AnnotatorClient("tall")

    def answer_randomly(left, right):  # Reproducible, although the display order is shuffled.
        return "left" if (left < right) == (rng.random() < 0.5) else "right"

    noisy_annotator.answer_items(
        (lambda left, right: oracle(right, left)) if error_mode == "inverted" else answer_randomly,
        50,
    )
    assert compute_shaft_correlation(shop, "tall", shoes) > initial_correlation - 0.05
    assert len(noisy_annotator.state["annotators"]) == 1, (
        "listing other annotators requires view_annotator"
    )

    reliable_annotator.send_action("show")
    high_reliability, low_reliability = (
        int(row[1].rstrip("%")) for row in reliable_annotator.state["annotators"]
    )
    assert low_reliability + 15 < high_reliability
    noisy_annotator.send_action("skip")
    assert noisy_annotator.product_ids == []
    assert "colleague" in noisy_annotator.state["message"]


def test_new_annotator_relabels_items_until_calibrated(shop, shoes):
    def get_pairs(annotator):
        return [set(pair) for pair in annotator.judgements.values_list("first", "second")]

    AnnotatorClient("tall").answer_items(make_shaft_oracle(shoes), 30)
    AnnotatorClient("tall").answer_items(make_shaft_oracle(shoes), 30)
    first_pairs, second_pairs = map(get_pairs, Annotator.objects.order_by("pk"))
    assert 10 <= sum(pair in first_pairs for pair in second_pairs) < 20


def test_judgements_persist_after_user_deletion_and_can_be_distrusted(shop, shoes):
    zero_shot_correlation = compute_shaft_correlation(shop, "colorful", shoes)
    AnnotatorClient("colorful").answer_items(make_shaft_oracle(shoes), 10)
    assert compute_shaft_correlation(shop, "colorful", shoes) != pytest.approx(
        zero_shot_correlation
    )
    User.objects.all().delete()
    Annotator.objects.update(trusted=False)
    run_until_finished(shop, Job.Kind.ATTRIBUTES)
    assert compute_shaft_correlation(shop, "colorful", shoes) == pytest.approx(
        zero_shot_correlation
    )
    assert Judgement.objects.count() == 10
    AnnotatorClient("colorful")
    assert sorted(Annotator.objects.values_list("name", flat=True)) == ["staff0", "staff0 (2)"]
