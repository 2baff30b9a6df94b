"""Search sessions, their turns and share links, and short-lived request data."""

import uuid
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from shopsearch.conf import settings, try_delete_file


class SessionQuerySet(models.QuerySet["Session"]):
    def active(self) -> SessionQuerySet:
        return self.filter(updated__gte=self._get_expiry_cutoff())

    def expired(self) -> SessionQuerySet:
        return self.filter(updated__lt=self._get_expiry_cutoff())

    def _get_expiry_cutoff(self) -> datetime:
        return timezone.now() - timedelta(days=settings.SESSION_DAYS)


class Session(models.Model):
    # `id` is a bearer secret. The admin identifies a session by `public_id`; links use `Share.id`.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    public_id = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    index = models.CharField(_("index"), max_length=100)
    scope = models.CharField(_("scope"), max_length=200, blank=True)
    prompt_types = models.JSONField(default=list)  # The types that the client supports.
    current_prompt = models.JSONField(null=True, blank=True)  # Same schema as `Turn.prompt`.
    # Inferred from the browser's earlier sessions. NULL if the user cleared them, which also
    # excludes this session from later inferences.
    preferences = models.JSONField(null=True, blank=True, default=dict)
    last_turn_number = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    updated = models.DateTimeField(_("last used"), default=timezone.now, db_index=True)

    objects = SessionQuerySet.as_manager()

    class Meta:
        verbose_name = _("search")
        verbose_name_plural = _("searches")

    def __str__(self) -> str:
        return self.public_id.hex[:8]


class Turn(models.Model):
    id = models.BigAutoField(primary_key=True)
    session = models.ForeignKey(Session, models.CASCADE, related_name="turns")
    number = models.PositiveIntegerField()  # The API's turn ID: never reused, preserved in copies.
    kind = models.CharField(_("kind"), max_length=20)
    # The API's request fields, without the image. A text turn stores its parsed query in "reading".
    input = models.JSONField(default=dict)
    seen_ids = models.JSONField(default=list, blank=True)  # Results on screen before the turn.
    # The prompt displayed before the turn: {"kind", "products": [ids], "attribute",
    # "trace": [floats], "chosen": whether the shopper overrode the policy's prompt type, and if so
    # "instead_of": the policy's prompt type}. A facet prompt adds "facet" and "options".
    prompt = models.JSONField(null=True, blank=True)
    # Denormalized for analytics: `prompt["kind"]`, and a text turn's query in lowercase.
    prompt_kind = models.CharField(max_length=20, blank=True)
    query = models.CharField(max_length=255, blank=True)
    created = models.DateTimeField(default=timezone.now, db_index=True)
    elapsed_seconds = models.FloatField(null=True, blank=True)  # Since the last turn or the start.
    has_no_match = models.BooleanField(default=False)  # The result had no close match or was empty.
    copied = models.BooleanField(default=False)  # From a shared session; excluded from analytics.

    revision = models.PositiveSmallIntegerField(default=0, db_default=0)  # Edits of `input`.
    # For a copied photo turn, the original that holds the encoding. There is no constraint, so
    # that a concurrent copy cannot make the original's deletion fail.
    source = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="+", db_constraint=False
    )

    image_name = models.CharField(max_length=100, blank=True)  # File names in the private storage.
    rendering_name = models.CharField(max_length=100, blank=True)
    encoding = models.BinaryField(default=b"")  # safetensors
    encoding_version = models.TextField(blank=True)

    idempotency_key = models.CharField(max_length=255, null=True, blank=True)  # noqa: DJ001
    fingerprint = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["number"]
        verbose_name = _("turn")
        verbose_name_plural = _("turns")
        # A covering index for analytics queries, which avoids reading the wide rows.
        indexes = [
            models.Index(
                fields=[
                    *("session", "copied", "kind", "number", "prompt_kind"),
                    *("elapsed_seconds", "created", "has_no_match", "query"),
                ],
                name="shopsearch_turn_statistics",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["session", "idempotency_key"], name="shopsearch_turn_idempotency_key"
            )
        ]

    def __str__(self) -> str:
        return self.kind


class Share(models.Model):
    """A link to a fixed list of a session's turns."""

    # `id` starts with this many hex digits of `session.public_id`, by which the storefront
    # recognizes the links of one session. The other digits are random.
    PREFIX_LENGTH = 8

    id = models.UUIDField(primary_key=True, editable=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="shares")
    turn_keys = models.TextField(blank=True)  # "number.revision" of each turn, space-separated.

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.id.hex[: self.PREFIX_LENGTH]


class ArchivedTurn(models.Model):
    """The content of a turn before it was edited or undone, for the links that include it."""

    id = models.BigAutoField(primary_key=True)
    session = models.ForeignKey(Session, models.CASCADE, related_name="archived_turns")
    key = models.CharField(max_length=20)  # As in `Share.turn_keys`.
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    input = models.JSONField(default=dict)
    seen_ids = models.JSONField(default=list, blank=True)
    prompt = models.JSONField(null=True, blank=True)
    prompt_kind = models.CharField(max_length=20, blank=True)
    encoding = models.BinaryField(default=b"")
    encoding_version = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.kind


class RequestCount(models.Model):
    """A rate limit counter for one client and period, shared by all web processes."""

    key = models.CharField(primary_key=True, max_length=64)  # An HMAC, never an IP address.
    count = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key


class EncodeRequest(models.Model):
    """A remote call to the query worker. The row is deleted within seconds."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    payload = models.BinaryField()  # safetensors, like `result`
    result = models.BinaryField(null=True)
    created = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.id)


@receiver(post_delete, sender=Turn)
def _delete_image_files(instance: Turn, using: str, **kwargs: Any) -> None:
    for name in filter(None, (instance.image_name, instance.rendering_name)):
        transaction.on_commit(partial(try_delete_file, name), using)
