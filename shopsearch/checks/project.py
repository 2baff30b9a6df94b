"""Checks of the host project's apps, Celery schedule and databases."""

from typing import Any

from django.apps import apps
from django.core import checks
from django.db import DatabaseError, connections, router

from shopsearch.jobs.broker import get_celery_app
from shopsearch.models import IndexState


@checks.register("shopsearch")
def check_apps(**kwargs: Any) -> list[checks.CheckMessage]:
    if apps.is_installed("rest_framework"):
        return []
    hint = 'Add "rest_framework" to INSTALLED_APPS.'
    return [checks.Error("shopsearch needs Django REST framework.", hint, id="shopsearch.E020")]


@checks.register("shopsearch")
def check_staticfiles(**kwargs: Any) -> list[checks.CheckMessage]:
    if apps.is_installed("django.contrib.staticfiles"):
        return []
    message = "The search page's scripts and styles are not served."
    hint = 'Add "django.contrib.staticfiles" to INSTALLED_APPS, unless you use only the JSON API.'
    return [checks.Warning(message, hint, id="shopsearch.W031")]


@checks.register("shopsearch", deploy=True)
def check_beat(**kwargs: Any) -> list[checks.CheckMessage]:
    app, task = get_celery_app(), "shopsearch.reconcile"
    if app is None or any(entry["task"] == task for entry in app.conf.beat_schedule.values()):
        return []
    if _has_periodic_task_row(task):
        return []
    return [
        checks.Warning(
            "shopsearch.reconcile is not scheduled, so no task requeues lost jobs, detects "
            "changes that sent no signal or deletes expired sessions.",
            'Write CELERY_BEAT_SCHEDULE = {"shopsearch": {"task": "shopsearch.reconcile", '
            '"schedule": 60}}, and run celery beat.',
            id="shopsearch.W022",
        )
    ]


@checks.register("shopsearch")
def check_sqlite(**kwargs: Any) -> list[checks.CheckMessage]:
    """Clicking a result writes a turn concurrently with the product page's transaction."""
    return [
        checks.Warning(
            'On SQLite with ATOMIC_REQUESTS, your pages will fail with "database is locked" '
            "when a search writes concurrently.",
            f'Write DATABASES["{alias}"]["OPTIONS"] = {{"transaction_mode": "IMMEDIATE", '
            '"timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}.',
            id="shopsearch.W025",
        )
        for alias, database in connections.settings.items()
        if database["ENGINE"].endswith("sqlite3")
        and database["ATOMIC_REQUESTS"]
        and str(database["OPTIONS"].get("transaction_mode")).upper() in ("NONE", "DEFERRED")
    ]


@checks.register("shopsearch")
def check_database_vendor(**kwargs: Any) -> list[checks.CheckMessage]:
    connection = connections[router.db_for_write(IndexState)]
    if connection.vendor in ("postgresql", "sqlite", "unknown"):  # "unknown": no DATABASES.
        return []
    return [
        checks.Error(
            f"shopsearch does not support {connection.display_name}.",
            f'Use PostgreSQL or SQLite for DATABASES["{connection.alias}"], or route the '
            '"shopsearch" app to such a database with DATABASE_ROUTERS.',
            id="shopsearch.E030",
        )
    ]


def _has_periodic_task_row(task: str) -> bool:
    """Return whether django-celery-beat's table has an enabled schedule for `task`."""
    try:
        model: Any = apps.get_app_config("django_celery_beat").get_model("PeriodicTask")
        return bool(model.objects.filter(task=task, enabled=True, one_off=False).exists())
    except LookupError, DatabaseError:  # The app is not installed, or not migrated.
        return False
