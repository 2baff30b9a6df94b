"""Send tasks through the project's Celery app, with short timeouts and no retries."""

import logging
import time
from typing import Any

from celery import Celery, current_app
from celery.exceptions import SoftTimeLimitExceeded
from kombu import Connection

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 0.7
BACKOFF_SECONDS = 10.0  # After a failure, this process sends nothing for this long.

_startup_app: Celery | None = None
_backoff_until = 0.0


def capture_celery_app() -> None:
    """Store `current_app` for other threads: it is thread-local."""
    global _startup_app
    _startup_app = current_app._get_current_object()


def get_celery_app() -> Celery | None:
    """Return the project's Celery app, or None if it has no broker URL or runs tasks eagerly."""
    for app in (current_app._get_current_object(), _startup_app):
        if app and app.conf.broker_write_url and not app.conf.task_always_eager:
            return app
    return None


def open_connection(app: Celery) -> Connection:
    """Connect within `TIMEOUT_SECONDS`, overriding the project's retry settings."""
    connection = app.connection_for_write(connect_timeout=TIMEOUT_SECONDS)
    if connection.transport.driver_type == "redis":
        timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), TIMEOUT_SECONDS)
        options = {**connection.transport_options, **timeouts, "max_retries": 0}
        connection.transport_options = options
    return connection.ensure_connection(max_retries=0)


def send_task(task_name: str, args: list[Any], queue_name: str | None, copy_count: int = 1) -> bool:
    """Return whether the broker accepted the message."""
    global _backoff_until
    app = get_celery_app()
    if app is None or time.monotonic() < _backoff_until:
        return False
    options = {
        "retry": False,
        "ignore_result": True,
        **({"queue": queue_name} if queue_name else {}),
    }
    try:
        with open_connection(app) as connection:
            for _ in range(copy_count):
                app.send_task(task_name, args, connection=connection, **options)
    except SoftTimeLimitExceeded:
        raise
    except Exception as error:  # Exception types depend on the transport.
        _backoff_until = time.monotonic() + BACKOFF_SECONDS
        logger.warning("Sending task %s %s to the broker failed: %s", task_name, args, error)
        return False
    return True
