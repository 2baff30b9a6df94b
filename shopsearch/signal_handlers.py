"""Record changes to products, rules and synonyms, from model signals or explicit calls."""

from collections.abc import Collection, Iterable
from functools import partial
from itertools import batched
from typing import Any

from django.apps import apps
from django.db import router, transaction
from django.db.models import Model, signals
from django.dispatch import receiver

from shopsearch.index import ProductIndex, find_index, get_indexes
from shopsearch.jobs.queue import enqueue_job
from shopsearch.models import Change, IndexedProduct, Job, Rule, Synonym
from shopsearch.storage.change_log import record_changes
from shopsearch.storage.index_state import bump_revision

# A change to more products than this is treated as an import, and indexed with low priority.
MAX_HIGH_PRIORITY_CHANGES = 200
# The same limit for a staff member's bulk edit, which is never an import.
MAX_HIGH_PRIORITY_BULK_EDIT = 2000
BATCH_SIZE = 2000


def changed(model: type[Model], pks: Iterable[Any]) -> None:
    """Reindex the products `pks` after an insert, update or delete that sent no model signal."""
    pks = list(pks)
    if None in pks:
        raise ValueError("pks contains None. Save each product before calling changed().")
    for index in _get_model_indexes(model):
        _schedule_reindex(index, pks, router.db_for_write(model))


def record_bulk_edit(model: type[Model], pks: Collection[Any]) -> None:
    """Like `changed`, with high priority for up to `MAX_HIGH_PRIORITY_BULK_EDIT` products."""
    for index in _get_model_indexes(model):
        _schedule_reindex(index, pks, router.db_for_write(model), MAX_HIGH_PRIORITY_BULK_EDIT)


def connect_index_signals(index: ProductIndex) -> None:
    """Connect receivers to the index's models only: a receiver disables a model's fast deletes."""
    for model in _get_sender_models(index.model):
        signals.post_save.connect(_on_product_change, model)
        signals.post_delete.connect(_on_product_change, model)
    for relation in index.get_relations():
        for model in _get_sender_models(relation.field.related_model):
            # `pre_save` finds the previous product of a row whose foreign key is changing.
            for signal in (signals.pre_save, signals.post_save, signals.pre_delete):
                signal.connect(_on_related_change, model)
        if through_model := _get_through_model(relation.field):
            signals.m2m_changed.connect(_on_m2m_change, through_model)


@receiver(signals.pre_save, sender=Rule)
def _set_rule_group(instance: Rule, **kwargs: Any) -> None:
    index = find_index(instance.index)
    if index and (product := index.get_existing_products([instance.product]).get(instance.product)):
        instance.group = index.get_group_key(product)


@receiver([signals.post_save, signals.post_delete], sender=Rule)
@receiver([signals.post_save, signals.post_delete], sender=Synonym)
def _invalidate_cached_rules(instance: Rule | Synonym, **kwargs: Any) -> None:
    if index := find_index(instance.index):
        bump_revision(index)


def _on_product_change(instance: Model, using: str, **kwargs: Any) -> None:
    for index in get_indexes():
        if _is_row_of(instance, index.model):
            _schedule_reindex(index, [instance.pk], using)


def _on_related_change(instance: Model, using: str, signal: Any, **kwargs: Any) -> None:
    if signal is signals.pre_save and instance._state.adding:
        return
    for index in get_indexes():
        pks = _get_related_product_pks(index, instance, using)
        previous_pks = vars(instance).setdefault("_shopsearch_product_pks", {})
        if signal is signals.pre_save:  # In autocommit mode, reindexing now would read old data.
            previous_pks[index.name] = pks
        else:
            _schedule_reindex(index, pks | previous_pks.pop(index.name, set()), using)


def _on_m2m_change(instance: Model, action: str, using: str, **kwargs: Any) -> None:
    if action in ("post_add", "pre_remove", "pre_clear"):
        for index in get_indexes():
            pks = {instance.pk} if _is_row_of(instance, index.model) else set()
            _schedule_reindex(index, pks | _get_related_product_pks(index, instance, using), using)


def _get_related_product_pks(index: ProductIndex, instance: Model, using: str) -> set[Any]:
    products = index.model._base_manager.using(using).order_by().values_list("pk", flat=True)
    return {
        pk
        for relation in index.get_relations()
        if _is_row_of(instance, relation.field.related_model)
        for pk in products.filter(**{f"{relation.lookup}__pk": instance.pk})
    }


def _schedule_reindex(
    index: ProductIndex,
    pks: Collection[Any],
    using: str,
    max_high_priority: int = MAX_HIGH_PRIORITY_CHANGES,
) -> None:
    if not pks:
        return
    high_priority = len(pks) <= max_high_priority
    write_changes = partial(record_changes, index, pks, high_priority=high_priority)
    if using == router.db_for_write(Change):
        write_changes()
    else:
        transaction.on_commit(write_changes, using)
    if not high_priority:
        # After the commit, since `pre_delete` and `pre_clear` precede the change itself.
        transaction.on_commit(lambda: _prioritize_hidden_products(index, pks), using, robust=True)
    enqueue_job(index, Job.Kind.INDEX, using)


def _prioritize_hidden_products(index: ProductIndex, pks: Collection[Any]) -> None:
    """Give high priority to those `pks` that left a scope in which they are indexed."""
    to_python = index.model._meta.pk.to_python
    hidden_keys: set[str] = set()
    for batch in batched(pks, BATCH_SIZE, strict=False):
        keys = [str(to_python(pk)) for pk in batch]
        rows = IndexedProduct.objects.filter(index=index.name, key__in=keys, document__isnull=False)
        offers = dict(rows.values_list("key", "document__offers"))
        for scope in index.get_scopes():
            indexed_keys = {key for key in offers if scope in offers[key]}
            visible = index.get_scope_queryset(scope).filter(pk__in=indexed_keys)
            visible_pks = visible.prefetch_related(None).values_list("pk", flat=True)
            hidden_keys |= indexed_keys - set(map(str, visible_pks))
    if not hidden_keys:
        return
    with transaction.atomic(router.db_for_write(Change)):
        for hidden_batch in batched(hidden_keys, BATCH_SIZE, strict=False):
            Change.objects.filter(index=index.name, key__in=hidden_batch).update(high_priority=True)
    # An earlier callback of the same transaction may already have run the job.
    enqueue_job(index, Job.Kind.INDEX)


def _get_model_indexes(model: type[Model]) -> list[ProductIndex]:
    concrete_model = model._meta.concrete_model
    return [index for index in get_indexes() if index.model._meta.concrete_model is concrete_model]


def _is_row_of(instance: Model, model: type[Model]) -> bool:
    return model._meta.concrete_model in type(instance).__mro__


def _get_sender_models(model: type[Model]) -> list[type[Model]]:
    """Return `model`, its proxies and its subclasses: a signal's sender is the exact class."""
    return [other for other in apps.get_models() if model._meta.concrete_model in other.__mro__]


def _get_through_model(field: Any) -> type[Model] | None:
    if not field.many_to_many:
        return None
    return getattr(field, "through", None) or getattr(field.remote_field, "through", None)
