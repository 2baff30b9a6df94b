"""Encode queries in this process or, if `QUERY_QUEUE` is set, on a Celery worker."""
