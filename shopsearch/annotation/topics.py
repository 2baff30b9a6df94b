"""Create and update the topics of an index: declared in code, added by staff, or proposed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.db import router, transaction
from django.db.models import F, QuerySet

from shopsearch.core.attributes import vocabulary
from shopsearch.core.index.catalog import Catalog
from shopsearch.index import ProductIndex
from shopsearch.models import AttributeLabel, Topic
from shopsearch.storage.index_state import bump_revision, lock_index_state

PRICE_KEY = "price"
_PRICE_LABELS = {"en": ("more expensive", "cheaper"), "de": ("teurer", "günstiger")}


@contextmanager
def lock_topic(topic: Topic) -> Iterator[bool]:
    """Open a transaction that holds the row lock of `topic`. Yield whether the row exists."""
    with transaction.atomic(router.db_for_write(Topic)):
        yield _lock_rows(Topic.objects.filter(pk=topic.pk)) > 0


def _lock_rows(topics: QuerySet[Topic]) -> int:
    # A no-op update locks on every database; SQLite ignores select_for_update.
    return topics.update(enabled=F("enabled"))


def get_attribute_topics(index: ProductIndex) -> QuerySet[Topic]:
    return Topic.objects.filter(index=index.name, kind=Topic.Kind.ATTRIBUTE)


def get_numeric_fields(catalog: Catalog) -> list[str]:
    return sorted({name for segment in catalog.segments for name in segment.numeric_fields})


def find_topic(index_name: str, kind: str, key: str) -> Topic | None:
    """Match `key` case-insensitively, in Python because SQLite folds only ASCII."""
    normalized_key = normalize_whitespace(key).casefold()
    topics = Topic.objects.filter(index=index_name, kind=kind)
    return next((topic for topic in topics if topic.key.casefold() == normalized_key), None)


def normalize_whitespace(text: str) -> str:
    return " ".join(text.split())


def get_or_create_topic(index: ProductIndex, kind: str, key: str, **defaults: bool) -> Topic:
    """Raise ValidationError if `key` is invalid."""
    if topic := find_topic(index.name, kind, key):
        return topic
    topic = Topic(index=index.name, kind=kind, key=normalize_whitespace(key), **defaults)
    topic.clean_fields()
    topic.save()
    add_builtin_labels(topic)
    return topic


def add_builtin_labels(topic: Topic) -> None:
    """Add the built-in labels of `topic` for each language that has none."""
    if topic.is_concept:
        return
    comparatives = vocabulary.get_adjective(topic.key).comparatives
    if PRICE_KEY in (topic.key, topic.field):
        comparatives = _PRICE_LABELS
    labels = [
        AttributeLabel(topic=topic, language=language, more=more, less=less)
        for language, (more, less) in comparatives.items()
    ]
    AttributeLabel.objects.bulk_create(labels, ignore_conflicts=True)


def sync_declared_attributes(index: ProductIndex) -> bool:
    """Create a topic for each of `index.get_attributes()`. Return whether there are any."""
    keys = index.get_attributes()
    declared_keys = {normalize_whitespace(key).casefold() for key in keys}
    stored_keys = get_attribute_topics(index).filter(proposed=False).values_list("key", flat=True)
    if declared_keys - {key.casefold() for key in stored_keys}:
        with lock_index_state(index):
            mark_confirmed(get_or_create_topic(index, Topic.Kind.ATTRIBUTE, key) for key in keys)
            _delete_proposals(index)
        bump_revision(index)
    return bool(keys)


def set_enabled_attributes(index: ProductIndex, keys: Sequence[str]) -> None:
    """Enable the attributes in `keys`, creating them if necessary, and disable the others."""
    with lock_index_state(index):
        sync_declared_attributes(index)
        pks = [get_or_create_topic(index, Topic.Kind.ATTRIBUTE, key).pk for key in keys]
        get_attribute_topics(index).exclude(pk__in=pks).update(enabled=False, proposed=False)
        get_attribute_topics(index).filter(pk__in=pks).update(enabled=True, proposed=False)
    bump_revision(index)


def replace_proposals(index: ProductIndex, keys: Sequence[str]) -> None:
    with lock_index_state(index):
        _delete_proposals(index, excluded_keys=keys)
        for key in keys:
            get_or_create_topic(index, Topic.Kind.ATTRIBUTE, key, proposed=True)
    bump_revision(index)


def mark_confirmed(topics: Iterable[Topic]) -> None:
    """Clear `proposed` on `topics`, so that indexing never deletes them."""
    pks = [topic.pk for topic in topics]
    Topic.objects.filter(pk__in=pks, proposed=True).update(proposed=False)


def _delete_proposals(index: ProductIndex, excluded_keys: Sequence[str] = ()) -> None:
    proposals = get_attribute_topics(index).filter(proposed=True).exclude(key__in=excluded_keys)
    _lock_rows(proposals)  # Waits for a concurrent answer, which confirms its topic.
    proposals.filter(judgements=None).delete()
