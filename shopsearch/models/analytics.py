"""Proxy models for the admin's analytics and replay pages, and cached daily aggregates."""

from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from shopsearch.models.sessions import Session


class Insight(Session):
    class Meta:
        proxy = True
        default_permissions = ("view",)
        verbose_name = _("insight")
        verbose_name_plural = _("insight")


class PastSearch(Session):
    class Meta:
        proxy = True
        default_permissions = ("view",)
        verbose_name = _("search")
        verbose_name_plural = _("searches")


class DailyAggregate(models.Model):
    """Cached statistics of one day. They can be recomputed from the turns."""

    index = models.CharField(max_length=64)
    scope = models.CharField(max_length=200, null=True)  # noqa: DJ001  None means all scopes.
    start = models.DateTimeField(db_index=True)
    # `counts` is stale if the day's sessions no longer match these two values.
    session_count = models.PositiveIntegerField()
    last_activity_at = models.DateTimeField()
    counts = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.index} {self.start:%Y-%m-%d}"


@receiver(post_delete, sender=Session)
def _delete_daily_aggregates(instance: Session, **kwargs: Any) -> None:
    """Aggregates contain query text, which must be deleted with its session."""
    start_range = (instance.created - timedelta(hours=25), instance.created)
    DailyAggregate.objects.filter(index=instance.index, start__range=start_range).delete()
