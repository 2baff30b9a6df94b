from unittest.mock import Mock

import pytest
from celery import Celery
from celery.exceptions import SoftTimeLimitExceeded

from catalog.models import Product
from shopsearch import tasks
from shopsearch.indexing import feature_store
from shopsearch.jobs import broker
from shopsearch.scheduler import reconcile
from shopsearch.scheduler.dispatch import (
    run_pending_jobs,
)
from shopsearch.scheduler.worker import TRAINING_OPTIONS
from tests.support.index_assertions import (
    get_served_ids,
)


@pytest.mark.parametrize("task", [tasks.run_job, tasks.reconcile, tasks.answer_query])
def test_tasks_do_not_inherit_the_time_limits_of_the_host(task):
    app = Celery(set_as_current=False)
    app.conf.update(task_soft_time_limit=60, task_time_limit=300)
    bound_task = app.tasks[task.name]
    assert (
        bound_task.time_limit > bound_task.soft_time_limit > 5 * TRAINING_OPTIONS.time_limit_seconds
    )


def test_time_limit_while_reading_a_product_keeps_it_indexed(shop, shoes, monkeypatch):
    product = Product.objects.get(id=shoes[0].product_id)
    product.save()
    with monkeypatch.context() as patch:
        patch.setattr(type(shop), "get_title", Mock(side_effect=SoftTimeLimitExceeded))
        with pytest.raises(SoftTimeLimitExceeded):
            run_pending_jobs(shop)
    assert product.id in get_served_ids(shop)
    assert run_pending_jobs(shop)


def test_time_limit_is_not_recorded_as_an_image_error(shoes, encoder, monkeypatch):
    monkeypatch.setattr(
        feature_store, "extract_image_features", Mock(side_effect=[SoftTimeLimitExceeded, [b""]])
    )
    with pytest.raises(SoftTimeLimitExceeded):
        feature_store._encode_batch(encoder, [shoes[0].image])


def test_time_limit_is_not_handled_as_a_broker_or_storage_error(shop, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    monkeypatch.setattr(broker, "_backoff_until", 0)
    monkeypatch.setattr(broker, "open_connection", Mock(side_effect=SoftTimeLimitExceeded))
    monkeypatch.setattr(reconcile, "verify_snapshot", Mock(side_effect=SoftTimeLimitExceeded))
    with pytest.raises(SoftTimeLimitExceeded):
        broker.send_task(tasks.reconcile.name, [], None)
    with pytest.raises(SoftTimeLimitExceeded):
        reconcile.check_snapshot(shop)
