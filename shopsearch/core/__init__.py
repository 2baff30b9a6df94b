"""The search algorithms, on arrays and dataclasses. Never imports Django or Celery."""
