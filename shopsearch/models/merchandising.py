"""Merchandising rules and synonyms."""

import re
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

_ALPHANUMERIC = re.compile(r"[^\W_]")
_SEPARATOR = re.compile(r"[,;，、\n]")


class Rule(models.Model):
    """Boosts, buries, hides or pins one product, in every search or for one query."""

    class Action(models.TextChoices):
        BOOST = "boost", _("Boost")
        BURY = "bury", _("Bury")
        HIDE = "hide", _("Hide")
        PIN = "pin", _("Pin")

    class Match(models.TextChoices):
        CONTAINS = "contains", _("Searches that contain these words")
        EXACT = "exact", _("Searches for just these words")

    class Strength(models.IntegerChoices):
        """Log-likelihood offsets. A title that matches every query term adds about 10."""

        LOW = 2, _("Gentle")
        MEDIUM = 5, _("Firm")
        HIGH = 12, _("Strong")

    index = models.CharField(_("index"), max_length=64)
    product = models.CharField(_("product"), max_length=255)
    # Identifies the other variants after `product` is deleted.
    group = models.CharField(max_length=500, blank=True, editable=False)
    all_variants = models.BooleanField(
        _("all variants"),
        default=True,
        help_text=_("Also apply to the product's other sizes and colours."),
    )
    action = models.CharField(_("action"), max_length=10, choices=Action, default=Action.BOOST)
    strength = models.PositiveSmallIntegerField(
        _("strength"),
        choices=Strength,
        default=Strength.MEDIUM,
        help_text=_("For a boost or a bury. What the shopper says can still outweigh it."),
    )
    position = models.PositiveSmallIntegerField(
        _("order"), default=1, help_text=_("For a pin. Pinned products come first, lowest on top.")
    )
    query = models.CharField(
        _("query"),
        max_length=200,
        blank=True,
        help_text=_("Leave empty for every search. Case and word order do not matter."),
    )
    match = models.CharField(_("applies to"), max_length=10, choices=Match, default=Match.CONTAINS)
    starts_at = models.DateTimeField(_("starts"), null=True, blank=True)
    ends_at = models.DateTimeField(_("ends"), null=True, blank=True)
    note = models.CharField(_("note"), max_length=200, blank=True)

    class Meta:
        verbose_name = _("merchandising rule")
        verbose_name_plural = _("merchandising rules")

    def __str__(self) -> str:
        params = {"action": self.get_action_display(), "product": self.product, "query": self.query}
        if self.query:
            return _("%(action)s %(product)s for “%(query)s”") % params
        return _("%(action)s %(product)s") % params

    def is_active(self, now: datetime) -> bool:
        return (self.starts_at is None or self.starts_at <= now) and (
            self.ends_at is None or now < self.ends_at
        )

    def clean(self) -> None:
        errors = {}
        if self.query and not _ALPHANUMERIC.search(self.query):
            errors["query"] = _("A query needs at least one word.")
        elif self.action == self.Action.PIN and not self.query:
            errors["query"] = _("Say which query to pin it for, or boost it instead.")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            errors["ends_at"] = _("The end must come after the start.")
        if errors:
            raise ValidationError(errors)


class Preview(Rule):
    class Meta:
        proxy = True
        default_permissions = ("view",)
        verbose_name = _("preview")
        verbose_name_plural = _("preview")


class Synonym(models.Model):
    """Equivalent `words`, each of which also expands to `one_way_words`."""

    index = models.CharField(_("index"), max_length=64)
    words = models.CharField(
        _("words"),
        max_length=500,
        help_text=_("Each finds the others. Separate with commas: sneakers, trainers, gym shoes"),
    )
    one_way_words = models.CharField(
        _("also find"),
        max_length=500,
        blank=True,
        help_text=_("One way only: “footwear” can find “boots” without “boots” finding it."),
    )

    class Meta:
        verbose_name = _("synonym")
        verbose_name_plural = _("synonyms")

    def __str__(self) -> str:
        return f"{self.words} → {self.one_way_words}" if self.one_way_words else self.words

    def clean(self) -> None:
        phrases = self.get_phrases()
        if self.words and not (phrases and len({*phrases, *self.get_one_way_phrases()}) > 1):
            raise ValidationError({"words": _("Give at least two words, separated by commas.")})

    def get_phrases(self) -> list[str]:
        return _split_phrases(self.words)

    def get_one_way_phrases(self) -> list[str]:
        return _split_phrases(self.one_way_words)


def _split_phrases(text: str) -> list[str]:
    return [part.strip().lower() for part in _SEPARATOR.split(text) if _ALPHANUMERIC.search(part)]
