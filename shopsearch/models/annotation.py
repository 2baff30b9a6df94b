"""Annotation topics, judgements, and the models fitted to them.

Judgements reference products by ID, not by indexed row, so an index rebuild preserves them.
"""

from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from shopsearch.core.arrays import Array
from shopsearch.core.serialization import deserialize_arrays, serialize_arrays


class Topic(models.Model):
    """An attribute or a concept."""

    class Kind(models.TextChoices):
        ATTRIBUTE = "attribute", _("Attribute")
        CONCEPT = "concept", _("Concept")

    index = models.CharField(_("index"), max_length=64)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind, editable=False)
    key = models.CharField(
        _("word"),
        max_length=60,
        validators=[
            RegexValidator(r"\w", _("Use at least one letter.")),
            RegexValidator(r"[\x00-\x1f]", _("Use one line of text."), inverse_match=True),
        ],
    )
    enabled = models.BooleanField(_("offered to shoppers"), default=True)
    # Created automatically and never edited, so the next automatic proposal may remove it.
    proposed = models.BooleanField(_("proposed"), default=False, editable=False)
    opposite = models.CharField(
        _("opposite"), max_length=60, blank=True, help_text=_("Optional: “matte” for “shiny”.")
    )
    field = models.CharField(_("numeric field"), max_length=100, blank=True)
    categories = models.JSONField(_("applies to"), default=list, blank=True)
    budget = models.DecimalField(
        _("budget"),
        max_digits=10,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
        help_text=_(
            "Teaching stops at this cost. An answer costs 1, or its annotator's own price."
        ),
    )

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        permissions = [("teach", _("Can teach attributes and concepts"))]
        constraints = [
            models.UniqueConstraint(fields=["index", "kind", "key"], name="shopsearch_one_topic")
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def is_concept(self) -> bool:
        return self.kind == self.Kind.CONCEPT


class AttributeTopic(Topic):
    class Meta:
        proxy = True
        verbose_name = _("attribute")
        verbose_name_plural = _("attributes")


class ConceptTopic(Topic):
    class Meta:
        proxy = True
        verbose_name = _("concept")
        verbose_name_plural = _("concepts")


class Lesson(Topic):
    """Provides the admin URLs of the annotation pages."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("lesson")
        verbose_name_plural = _("teach")


class AttributeLabel(models.Model):
    """The comparative phrases of an attribute in one language."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="labels")
    language = models.CharField(_("language"), max_length=15)
    more = models.CharField(_("more"), max_length=80, help_text=_("Such as “pointier”."))
    less = models.CharField(_("less"), max_length=80, help_text=_("Such as “less pointy”."))

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        verbose_name = _("wording")
        verbose_name_plural = _("wordings")
        constraints = [
            models.UniqueConstraint(fields=["topic", "language"], name="shopsearch_label_language")
        ]

    def __str__(self) -> str:
        return f"{self.more} / {self.less}"


class Annotator(models.Model):
    """A staff user, or a name from an imported file. Deleting the user preserves the row."""

    name = models.CharField(_("name"), max_length=150, unique=True)
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    price = models.DecimalField(
        _("cost of an answer"),
        max_digits=8,
        decimal_places=2,
        default=Decimal(1),
        validators=[MinValueValidator(Decimal(0))],
    )
    trusted = models.BooleanField(
        _("use their answers"), default=True, help_text=_("Their answers are kept either way.")
    )

    class Meta:
        default_permissions = ("view", "change")
        verbose_name = _("annotator")
        verbose_name_plural = _("annotators")

    def __str__(self) -> str:
        return self.name


class AnnotationItem(models.Model):
    """A pair of products for an attribute, or one product for a concept."""

    first = models.CharField(max_length=255)
    second = models.CharField(max_length=255, default="")
    # Sampled uniformly, not by active learning, so it gives an unbiased accuracy estimate.
    is_random = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.first} {self.second}".strip()


class Judgement(AnnotationItem):
    topic = models.ForeignKey(Topic, models.PROTECT, related_name="judgements")
    annotator = models.ForeignKey(Annotator, models.PROTECT, related_name="judgements")
    # 1: `first` has more, or is a member. 0: equal. -1: less, or not a member. None: skipped.
    answer = models.SmallIntegerField(null=True)
    cost = models.DecimalField(max_digits=8, decimal_places=2, default=Decimal(0))
    # False for an imported judgement or a seed example.
    is_assigned = models.BooleanField(default=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        verbose_name = _("judgement")
        verbose_name_plural = _("judgements")


class Assignment(AnnotationItem):
    """The item currently assigned to an annotator, and the time of their last request."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="assignments")
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+")
    seen_at = models.DateTimeField(auto_now=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["topic", "annotator"], name="shopsearch_assignment_unique"
            )
        ]


class TopicModel(models.Model):
    """A topic's model for one encoder's embeddings. It can be refitted from the judgements."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="topic_models")
    encoder_id = models.CharField(max_length=500)
    weights = models.BinaryField()  # safetensors
    # The inputs of the zero-shot fit: the topic's settings and the catalog size.
    definition = models.JSONField()
    appearance_count = models.PositiveIntegerField()
    # Identify the training set: the number of judgements and the sum of their IDs.
    answer_count = models.PositiveIntegerField(default=0)
    checksum = models.BigIntegerField(default=0)
    codebook_version = models.CharField(max_length=16, default="")
    categories = models.JSONField(default=list)
    reliability = models.FloatField()
    accuracy = models.FloatField(null=True)
    held_out_count = models.PositiveIntegerField(default=0)
    converged = models.BooleanField(default=False)
    # Annotator ID -> [reliability, number of answers that overlap with other annotators'].
    annotator_stats = models.JSONField(default=dict)
    # For a concept, product ID -> whether it is labeled as a member.
    member_labels = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["topic", "encoder_id"], name="shopsearch_topic_model_unique"
            )
        ]

    def __str__(self) -> str:
        return self.encoder_id

    def get_arrays(self) -> dict[str, Array]:
        return deserialize_arrays(self.weights) if self.weights else {}

    def update_arrays(self, **arrays: Any) -> None:
        self.weights = serialize_arrays(self.get_arrays() | arrays)


class ProductEmbedding(models.Model):
    """An annotated product's embedding, which keeps its judgements usable once it is unindexed."""

    index = models.CharField(max_length=64)
    encoder_id = models.CharField(max_length=500)
    product = models.CharField(max_length=255)
    embedding = models.BinaryField()  # float16

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["index", "encoder_id", "product"], name="shopsearch_embedding_unique"
            )
        ]

    def __str__(self) -> str:
        return self.product
