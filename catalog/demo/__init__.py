"""`make demo`: seed the example shop, index it, and serve it with its Celery workers."""
