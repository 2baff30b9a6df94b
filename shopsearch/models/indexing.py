"""The state of each index, and the rows from which its snapshots are built."""

import secrets

from django.db import models
from django.utils.translation import gettext_lazy as _

from shopsearch.models.jobs import Lease

# `high_priority=True` compiles to a bare column, for which SQLite uses no index.
HIGH_PRIORITY = models.Q(high_priority=models.Value(True))
LOW_PRIORITY = models.Q(high_priority=models.Value(False))


def generate_revision() -> int:
    """Return a random revision. A counter would repeat values after a rollback or a restore."""
    return secrets.randbits(62)


class IndexState(models.Model):
    """The manifest of an index, from which a process validates its caches in one query."""

    name = models.CharField(primary_key=True, max_length=64)
    # Changes with the snapshot, attributes, concepts, rules and trained models.
    revision = models.BigIntegerField(default=0)
    artifacts = models.JSONField(default=dict)
    # Incremented for each change to the delta segment.
    sequence = models.BigIntegerField(default=0)

    # The published snapshot's directory in the private storage.
    snapshot = models.CharField(max_length=200, default="")
    file_sizes = models.JSONField(default=dict)
    encoder_id = models.CharField(max_length=500, default="")
    format = models.PositiveIntegerField(default=0)
    snapshot_sequence = models.BigIntegerField(default=0)
    snapshot_group_count = models.PositiveIntegerField(default=0)
    published_at = models.DateTimeField(null=True)
    snapshot_error = models.TextField(default="")
    # Changes that are not in the delta segment, and are served only from the next snapshot.
    unpublished_change_count = models.BigIntegerField(default=0)
    trained_group_count = models.PositiveIntegerField(default=0)

    # Used to encode images. During a model change they differ from `encoder_id` and `format`.
    target_encoder_id = models.CharField(max_length=500, default="")
    target_format = models.PositiveIntegerField(default=0)
    # Set during a rebuild. Images encoded before this time are encoded again.
    rebuild_started_at = models.DateTimeField(null=True)
    scan_position = models.JSONField(null=True)
    scanned_at = models.DateTimeField(null=True)
    files_checked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("index status")
        verbose_name_plural = _("status")
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.name


class SketchSheet(IndexState):
    """Provides the permission and the admin URL of the sketch samples page."""

    class Meta:
        proxy = True
        default_permissions = ("view",)
        verbose_name = _("sketch samples")
        verbose_name_plural = _("sketch samples")


class Change(models.Model):
    """A product to reindex. The row commits atomically with the change to the product."""

    index = models.CharField(max_length=64)
    key = models.CharField(max_length=255)
    # True for interactive edits, which are indexed before imports and rebuilds.
    high_priority = models.BooleanField()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["index", "high_priority", "id"], name="shopsearch_change_priority")
        ]

    def __str__(self) -> str:
        return self.key


class SourceImage(models.Model):
    """An image file in the shop's storage, with the SHA-256 digest of its content at `read_at`."""

    index = models.CharField(max_length=64)
    # `app.Model.field` of the file field whose storage contains the file.
    field = models.CharField(max_length=150)
    name = models.CharField(max_length=500)
    file_signature = models.CharField(max_length=100, default="")  # Size and modification time.
    digest = models.CharField(max_length=64, default="", db_index=True)
    error = models.TextField(default="")
    read_at = models.DateTimeField(null=True)
    unused_since = models.DateTimeField(null=True)
    pending = models.BooleanField(default=True)
    high_priority = models.BooleanField(default=False)
    lease = models.ForeignKey(Lease, models.SET_NULL, null=True, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["index", "name", "field"], name="shopsearch_source_image_unique"
            )
        ]
        indexes = [
            models.Index(
                fields=["index", "high_priority", "id"],
                condition=models.Q(pending=True),
                name="shopsearch_pending_images",
            ),
            models.Index(
                fields=["index"], condition=~models.Q(error=""), name="shopsearch_failed_images"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class EncodedImage(models.Model):
    """The serialized features of one image for one encoder, shared by all products and indexes."""

    digest = models.CharField(max_length=64)
    encoder_id = models.CharField(max_length=500)
    format = models.PositiveIntegerField()
    features = models.BinaryField(null=True)
    encoded_at = models.DateTimeField(null=True)
    lease = models.ForeignKey(Lease, models.SET_NULL, null=True, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["digest", "encoder_id", "format"], name="shopsearch_encoded_image_unique"
            )
        ]

    def __str__(self) -> str:
        return self.digest


class IndexedProduct(models.Model):
    """The search document last extracted from a product."""

    index = models.CharField(max_length=64)
    key = models.CharField(max_length=255)  # The primary key of the shop's row.
    group = models.CharField(max_length=500)
    # None if extraction raised an exception, which is then in `error`.
    document = models.JSONField(null=True)
    fingerprint = models.CharField(max_length=32)
    error = models.TextField(default="")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["index", "key"], name="shopsearch_indexed_product")
        ]
        indexes = [
            models.Index(fields=["index", "group"]),
            models.Index(
                fields=["index"], condition=~models.Q(error=""), name="shopsearch_failed_products"
            ),
        ]

    def __str__(self) -> str:
        return self.key


class ProductImageLink(models.Model):
    product = models.ForeignKey(IndexedProduct, models.CASCADE, related_name="image_links")
    image = models.ForeignKey(SourceImage, models.DO_NOTHING, related_name="product_links")
    position = models.PositiveSmallIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.product_id}: {self.image_id}"


class ChangedGroup(models.Model):
    """A variant group that is served from the delta segment until a snapshot includes it."""

    index = models.CharField(max_length=64)
    group = models.CharField(max_length=500)
    sequence = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["index", "group"], name="shopsearch_changed_group")
        ]
        indexes = [models.Index(fields=["index", "sequence"])]

    def __str__(self) -> str:
        return self.group
