"""Find the first check that excludes a product from a search."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from shopsearch.core.index.filtering import Filter
from shopsearch.index import ProductIndex
from shopsearch.models import Change, IndexedProduct, Rule, SourceImage
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.filters import get_conditions
from shopsearch.sessions.ranking import SearchState


class ExclusionReason(NamedTuple):
    code: str
    message: str


def find_exclusion_reason(state: SearchState, product: Any) -> ExclusionReason | None:
    """Return None if `product` itself, not only another variant, can be shown."""
    return next(_iter_reasons(state, product), None)


def get_indexing_warnings(context: SearchContext, product: Any) -> list[str]:
    """Return the image errors and pending changes of an indexed `product`."""
    index, catalog = context.index, context.catalog
    if (row := catalog.get_row(index.get_id(product))) is None:
        return []
    message = _("Its photo %(name)s could not be read: %(error)s")
    failed_images = _get_images(index, product).exclude(error="")
    warnings = [message % params for params in failed_images.values("name", "error")]
    if not catalog.get_candidates([row]).has_image[0]:
        warnings.append(_("It has no usable photo, so only words can find it."))
    if _has_pending_change(index, product):
        warnings.append(_("A change to it is waiting to be indexed."))
    return warnings


def _iter_reasons(state: SearchState, product: Any) -> Iterator[ExclusionReason]:
    context = state.context
    index, scope = context.index, context.products.scope
    product_id = index.get_id(product)
    if not index.get_queryset().filter(pk=product.pk).exists():
        message = _("It is outside the index's queryset: most likely it is not public.")
        yield ExclusionReason("not_in_queryset", message)
    if not index.get_scope_queryset(scope).filter(pk=product.pk).exists():
        message = _("The scope “%(scope)s” may not see it.") % {"scope": scope}
        yield ExclusionReason("out_of_scope", message)
    if context.catalog.get_offer(product_id, scope) is None:
        yield _explain_unindexed(index, product)
    for rule in context.rules.get_product_rules(product_id):
        if rule.action == Rule.Action.HIDE:
            yield ExclusionReason("hidden", _("A rule hides it."))
    if not state.filtered_set.contains_product(product_id):
        yield _explain_filtered(context, product_id)


def _explain_unindexed(index: ProductIndex, product: Any) -> ExclusionReason:
    row = IndexedProduct.objects.filter(index=index.name, key=str(product.pk)).first()
    if row and row.error:
        message = _("It could not be indexed: %(error)s") % {"error": row.error}
        return ExclusionReason("failed", message)
    if row or _has_pending_change(index, product):
        return ExclusionReason("pending", _("It is waiting to be indexed."))
    message = _(
        "The index has not heard of it yet, perhaps because it was imported in bulk. "
        "The next update will find it."
    )
    return ExclusionReason("not_scanned", message)


def _explain_filtered(context: SearchContext, product_id: str) -> ExclusionReason:
    products, active_filter = context.products, context.filter
    offer = context.catalog.get_offer(product_id, products.scope)
    if offer and not offer.in_stock:
        message = _("It is sold out, and filters pass only what is in stock.")
        return ExclusionReason("sold_out", message)
    subfilters = [
        *(Filter({name: values}) for name, values in active_filter.facets.items()),
        replace(active_filter, facets={}, max_price=None),
        replace(active_filter, facets={}, min_price=None),
    ]
    labels = [
        f"“{condition.label}”"
        for subfilter in subfilters
        if not products.apply_filter(context.hidden_ids, subfilter).contains_product(product_id)
        for condition in get_conditions(subfilter, products)
    ]
    message = _("It does not pass the filter %(filters)s.")
    return ExclusionReason("filtered", message % {"filters": "; ".join(labels)})


def _get_images(index: ProductIndex, product: Any) -> QuerySet[SourceImage]:
    return SourceImage.objects.filter(
        product_links__product__index=index.name, product_links__product__key=str(product.pk)
    )


def _has_pending_change(index: ProductIndex, product: Any) -> bool:
    return (
        Change.objects.filter(index=index.name, key=str(product.pk)).exists()
        or _get_images(index, product).filter(pending=True).exists()
    )
