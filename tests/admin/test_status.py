import json
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from catalog.models import Photo, Product
from shopsearch.models import (
    IndexState,
    Job,
    Lease,
    SourceImage,
)
from shopsearch.scheduler.dispatch import (
    run_pending_jobs,
)
from shopsearch.scheduler.status import get_index_status

STATUS_URL_NAME = "admin:shopsearch_indexstate_changelist"


def post_action(client, index, action):
    url = reverse("admin:shopsearch_indexstate_act", args=[index.name])
    return client.post(url, {"action": action}, follow=True)


def run_command(*arguments):
    output = StringIO()
    try:
        call_command(*arguments, stdout=output, stderr=StringIO())
    except CommandError as error:
        return error.returncode, f"{output.getvalue()}{error}"
    return 0, output.getvalue()


@pytest.fixture
def idle_broker(monkeypatch):
    """A broker that accepts messages and has no consumer."""
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")


@pytest.fixture
def missing_image(shop):
    product = Product.objects.create(id="a_/b", title="<script>Clog</script>")
    Photo.objects.create(product=product, image="photos/lost.png")
    run_pending_jobs(shop)
    return SourceImage.objects.get(name="photos/lost.png")


def test_page_shows_counts_model_and_device(admin_client, shop, encoder):
    page = admin_client.get(reverse(STATUS_URL_NAME)).text
    for expected_text in (
        "Searchable and up to date",
        f">{Product.objects.count()}<",
        encoder.model_id,
    ):
        assert expected_text in page
    assert f"<dd>{encoder.device}</dd>" in page


def test_failed_image_is_shown_with_its_product_and_can_be_retried(
    admin_client, shop, missing_image, shoes, shop_directory
):
    page = admin_client.get(reverse(STATUS_URL_NAME)).text
    assert "The file is missing." in page
    assert "&lt;script&gt;Clog" in page
    assert "<script>Clog" not in page
    (shop_directory / "media/photos/lost.png").write_bytes(shoes[0].png)
    assert (
        "The file is missing."
        not in post_action(admin_client, shop, f"retry:{missing_image.id}").text
    )


def test_update_without_a_broker_indexes_within_the_request(admin_client, shop):
    Product.objects.bulk_create([Product(id="new", group="new", title="Clog")])
    assert "Searchable, but behind" in admin_client.get(reverse(STATUS_URL_NAME)).text
    assert "Searchable and up to date" in post_action(admin_client, shop, "update").text
    assert "shopsearch_train sketch" in post_action(admin_client, shop, "train:sketch").text


def test_actions_submit_jobs(admin_client, shop, idle_broker):
    Job.objects.update(requested_at=None)
    post_action(admin_client, shop, "train:policy")
    assert [job.kind for job in Job.objects.exclude(sent_at=None)] == ["policy"]
    post_action(admin_client, shop, "rebuild")
    assert IndexState.objects.get().rebuild_started_at
    assert Job.objects.get(kind="scan").sent_at


@pytest.mark.parametrize("action", ["", "drop", "train:index", "retry:x", "retry:" + "9" * 30])
def test_unknown_action_is_rejected(admin_client, shop, action):
    assert post_action(admin_client, shop, action).status_code == 400


def test_page_and_actions_require_permissions(client, django_user_model, shop):
    user = django_user_model.objects.create_user("clerk", is_staff=True)
    client.force_login(user)
    assert client.get(reverse(STATUS_URL_NAME)).status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="view_indexstate"))
    assert 'name="action"' not in client.get(reverse(STATUS_URL_NAME)).text
    assert post_action(client, shop, "rebuild").status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="change_indexstate"))
    assert post_action(client, shop, "update").status_code == 200


def test_actions_require_post_and_a_csrf_token(admin_user, shop):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    assert post_action(client, shop, "rebuild").status_code == 403
    url = reverse("admin:shopsearch_indexstate_act", args=[shop.name])
    assert client.get(url, {"action": "rebuild"}).status_code == 405
    assert not IndexState.objects.get().rebuild_started_at


def test_queue_without_a_consumer_is_reported(admin_client, shop, idle_broker, settings):
    settings.SHOPSEARCH = {"GPU_QUEUE": "gpu"}
    two_minutes_ago = timezone.now() - timedelta(minutes=2)
    Job.objects.filter(kind="sketch").update(requested_at=two_minutes_ago)
    Job.objects.update(progressed_at=two_minutes_ago)
    assert "worker -Q gpu" in admin_client.get(reverse(STATUS_URL_NAME)).text
    assert run_command("shopsearch_status")[0] == 0
    assert run_command("shopsearch_status", "--strict")[0] == 1

    running_job = Job.objects.get(kind="policy")
    Lease.objects.create(job=running_job, host="gpu-1", pid=1, renewed_at=timezone.now())
    assert get_index_status(shop).problems == [], "the queue has an active worker"


def test_worker_that_makes_no_progress_is_stalled(shop):
    job = Job.objects.get(kind="sketch")
    Lease.objects.create(job=job, host="gpu-1", pid=1, renewed_at=timezone.now())
    Job.objects.update(progressed_at=timezone.now() - timedelta(minutes=20))
    assert "“Train the sketch model” has stalled" in run_command("shopsearch_status")[1]


def test_stopped_beat_is_reported(shop, idle_broker):
    IndexState.objects.update(scanned_at=timezone.now() - timedelta(hours=1))
    assert "periodic task is not running" in run_command("shopsearch_status")[1]


def test_exit_code_reflects_the_index_status(shop):
    assert run_command("shopsearch_status")[0] == 0
    Product.objects.create(id="new", title="Clog")
    assert run_command("shopsearch_status")[0] == 1
    exit_code, output = run_command("shopsearch_index")
    assert exit_code == 0
    assert "0 photos encoded" in output
    exit_code, output = run_command("shopsearch_status", "--json")
    assert (exit_code, json.loads(output)[0]["counts"]["indexed"]) == (0, Product.objects.count())


def test_command_errors_name_the_cause(db, shop_directory):
    assert run_command("shopsearch_status")[0] == 2
    assert "Run: manage.py shopsearch_index" in run_command("shopsearch_train")[1]
    assert "Choose from: attributes, sketch, behavior" in run_command("shopsearch_train", "gan")[1]
    assert "Choose from: products" in run_command("shopsearch_index", "--index", "hats")[1]


def test_json_keys_are_stable(shop, missing_image):
    [report] = json.loads(run_command("shopsearch_status", "--json")[1])
    records = [report, report["counts"], report["policy"], report["jobs"][0], report["failures"][0]]
    assert [" ".join(record) for record in records] == [
        "index searchable up_to_date counts problems encoder next_encoder device policy behavior "
        "published scanned snapshot_bytes has_broker jobs failures",
        "indexed waiting photos_waiting failed",
        "live reason",
        "kind label state done total note error queue workers finished",
        "key title photo reason file_id",
    ]
