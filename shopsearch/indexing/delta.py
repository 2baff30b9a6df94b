"""Track the groups changed since the snapshot, which web processes serve as a delta segment."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from shopsearch.models import ChangedGroup, IndexedProduct, IndexState, ProductImageLink

# Each web process rebuilds the delta when it changes, and scores all of it on every turn.
MERGE_THRESHOLD = 1000
# Above MERGE_THRESHOLD, so that edits are still served while the merged snapshot is written.
HIGH_PRIORITY_CAPACITY = 3000
TYPICAL_IMAGES_PER_GROUP = 4


def record_delta(state: IndexState, group_keys: Collection[str], *, high_priority: bool) -> None:
    """`state` must be locked, so that sequence numbers commit in order, with their rows."""
    if not group_keys:
        return
    capacity = HIGH_PRIORITY_CAPACITY if high_priority else MERGE_THRESHOLD if state.snapshot else 0
    if _compute_size(state) + len(group_keys) > capacity:
        products = IndexedProduct.objects.filter(index=state.name, group__in=group_keys)
        deferred_keys = set(
            products.values_list("group", flat=True) if state.snapshot else group_keys
        )
        state.unpublished_change_count += len(deferred_keys)
        if not (group_keys := set(group_keys) - deferred_keys):
            return
    state.sequence += 1
    ChangedGroup.objects.bulk_create(
        [ChangedGroup(index=state.name, group=key, sequence=state.sequence) for key in group_keys],
        update_conflicts=True,
        unique_fields=["index", "group"],
        update_fields=["sequence"],
    )


def needs_merge(state: IndexState) -> bool:
    """Also true above half the snapshot size, where its projection stops being representative."""
    group_count = _get_changed_groups(state).count()
    is_full = max(_compute_size(state), group_count) >= MERGE_THRESHOLD
    return is_full or group_count > state.snapshot_group_count // 2


def _compute_size(state: IndexState) -> int:
    """Return the number of non-empty groups, or its equivalent in images if that is larger."""
    products = IndexedProduct.objects.filter(index=state.name, group=OuterRef("group"))
    groups = _get_changed_groups(state).filter(Exists(products))
    links = ProductImageLink.objects.filter(
        product__index=state.name, product__group__in=groups.values("group")
    )
    return max(groups.count(), links.count() // TYPICAL_IMAGES_PER_GROUP)


def _get_changed_groups(state: IndexState) -> QuerySet[ChangedGroup]:
    return ChangedGroup.objects.filter(index=state.name, sequence__gt=state.snapshot_sequence)
