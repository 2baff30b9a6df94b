"""A real `celery worker`, on `CELERY_BROKER_URL` or else on a SQLite broker."""

import os
import signal
import socket
import sys
from urllib.parse import quote

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction

from benchmarks.common.processes import wait_until
from catalog.demo.processes import ChildProcess
from catalog.models import Photo, Product
from shopsearch.jobs import broker
from shopsearch.models import (
    Job,
    SourceImage,
    TopicModel,
)
from shopsearch.scheduler.commands import request_update, start_jobs
from shopsearch.scheduler.dispatch import (
    run_pending_jobs,
)
from shopsearch.scheduler.status import get_index_status
from shopsearch.storage.index_state import load_index_state
from tests.support.annotator_client import AnnotatorClient
from tests.support.index_assertions import (
    get_served_ids,
    has_image_of,
)

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def shop(shop, monkeypatch):
    monkeypatch.setattr(broker, "_backoff_until", 0)
    Job.objects.update(requested_at=None)  # No training.
    return shop


@pytest.fixture
def worker(shop, shop_directory, settings, monkeypatch):
    url = settings.WORKER_BROKER_URL or f"sqla+sqlite:///{shop_directory}/broker.sqlite3"
    monkeypatch.setenv("CELERY_BROKER_URL", url)
    db = connection.settings_dict
    database = f"sqlite:///{db['NAME']}"
    if connection.vendor == "postgresql":
        address = f"{quote(db['HOST'], safe='')}:{db['PORT'] or 5432}"
        database = f"postgres://{db['USER']}:{quote(db['PASSWORD'])}@{address}/{db['NAME']}"
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "catalog.settings",
        "SHOP_DATA": str(shop_directory),
        "DATABASE_URL": database,
    }
    command = [sys.executable, "-m", "celery", "-A", "catalog", "worker", "-c", "2", "-l", "info"]
    with ChildProcess(command, shop_directory / "worker.log", env) as process:
        wait_until(lambda: "ready." in process.read_log(), "the worker starts")
        yield process
        assert "raised unexpected" not in process.read_log()


def test_worker_indexes_changes_and_recovers_from_sigkill(shop, worker, shoes):
    with transaction.atomic():
        clog = Product.objects.create(id="clog", title="Clog", price=30)
        Photo.objects.create(product=clog, image=ContentFile(shoes[0].png + b"\0", "clog.png"))
        Product.objects.get(id=shoes[1].product_id).delete()
    wait_until(lambda: get_index_status(shop).up_to_date, "the edit is indexed")
    assert has_image_of(shop, clog, shoes[0])
    assert shoes[1].product_id not in get_served_ids(shop)

    Product.objects.filter(id__gt=shoes[39].id).exclude(id="clog").delete()
    wait_until(lambda: get_index_status(shop).up_to_date, "the deletions are indexed")
    products, snapshot = get_served_ids(shop), load_index_state(shop).snapshot
    request_update(shop, rebuild=True)
    start_jobs(shop, ["scan"])
    leased_images = SourceImage.objects.filter(lease__isnull=False).select_related("lease")
    os.kill(wait_until(leased_images.first, "a process encodes").lease.pid, signal.SIGKILL)

    def has_recovered():
        assert get_served_ids(shop) == products
        return get_index_status(shop).up_to_date

    wait_until(has_recovered, "the rebuild ends")
    assert load_index_state(shop).snapshot != snapshot
    assert has_image_of(shop, clog, shoes[0])


def test_worker_refits_a_ranker_after_an_answer(shop, worker):
    AnnotatorClient("tall").send_action("left")
    wait_until(
        TopicModel.objects.filter(topic__key="tall", answer_count=1).exists,
        "the ranker is refitted",
    )


@pytest.mark.parametrize("failure_mode", ["refuses", "hangs"])
@pytest.mark.parametrize("scheme", ["redis", "amqp"])
def test_save_succeeds_when_the_broker_is_unreachable(
    scheme, failure_mode, shop, shoes, monkeypatch, caplog
):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if failure_mode == "hangs":
            server.listen()
        monkeypatch.setenv("CELERY_BROKER_URL", f"{scheme}://127.0.0.1:{server.getsockname()[1]}")
        for n in range(3):
            Product.objects.create(id=f"clog-{n}", title="Clog")
    assert caplog.text.count("to the broker failed") == 1, "later saves are within the backoff"
    assert "clog-0" not in get_served_ids(shop)
    monkeypatch.delenv("CELERY_BROKER_URL")
    run_pending_jobs(shop)
    assert {"clog-0", "clog-1", "clog-2"} <= get_served_ids(shop)
