"""Celery tasks. Pending work is stored in rows, so a message can be lost or delivered twice."""

from datetime import datetime, timedelta
from typing import Any

from celery import shared_task
from celery.concurrency import solo, thread
from celery.signals import worker_ready

from shopsearch.conf import settings
from shopsearch.index import get_index
from shopsearch.jobs import backends
from shopsearch.scheduler.reconcile import reconcile_indexes
from shopsearch.scheduler.worker import handle_message
from shopsearch.serving.query_encoding import rpc
from shopsearch.startup import warm_up_worker


def _build_task_options(soft_limit: timedelta) -> dict[str, Any]:
    """Set both time limits, or the task inherits the host project's, which may be seconds."""
    soft_seconds = int(soft_limit.total_seconds())
    return {"ignore_result": True, "soft_time_limit": soft_seconds, "time_limit": soft_seconds + 60}


# Jobs pause themselves after minutes, but a snapshot of any size is published in one call.
@shared_task(
    name=backends.TASK_NAME,
    acks_late=True,
    reject_on_worker_lost=True,
    **_build_task_options(timedelta(hours=6)),
)
def run_job(index_name: str, kind: str, sent_at: str) -> None:
    handle_message(get_index(index_name), kind, datetime.fromisoformat(sent_at))


@shared_task(name="shopsearch.reconcile", **_build_task_options(timedelta(hours=1)))
def reconcile() -> None:
    reconcile_indexes()


# In the prefork pool, the first query also downloads and loads the encoder.
@shared_task(name=rpc.TASK_NAME, **_build_task_options(timedelta(minutes=30)))
def answer_query(request_id: str, operation: str, index_name: str, version: str) -> None:
    rpc.handle_request(request_id, operation, index_name, version)


@worker_ready.connect
def _warm_up_query_worker(sender: Any, **kwargs: Any) -> None:
    """Only the solo and threads pools run tasks in the process that receives this signal."""
    in_process = isinstance(sender.pool, solo.TaskPool | thread.TaskPool)
    if in_process and settings.QUERY_QUEUE in sender.app.amqp.queues.consume_from:
        warm_up_worker()
