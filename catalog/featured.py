"""The top categories and featured products, for the navigation and the home page."""

import random
from collections import defaultdict
from functools import lru_cache
from itertools import chain, zip_longest

import shopsearch
from catalog.models import Product

SAMPLE_SIZE = 5000
MAX_CATEGORIES = 6


def get_top_categories() -> list[str]:
    revision = shopsearch.get_revision(shopsearch.get_index())
    return [name for name in _group_by_category(revision) if name]


def get_featured_products(limit: int) -> list[Product]:
    """Select products round-robin from the top categories, in the order of those."""
    index = shopsearch.get_index()
    id_lists = _group_by_category(shopsearch.get_revision(index)).values()
    ids = [id for id in chain.from_iterable(zip_longest(*id_lists)) if id][:limit]
    products = index.get_queryset().prefetch_related("photos").in_bulk(ids)
    return [products[id] for id in ids if id in products]


@lru_cache(maxsize=1)
def _group_by_category(revision: int) -> dict[str, list[str]]:
    """Return sampled product IDs by category, largest first. `revision` is the cache key."""
    queryset = Product.objects.filter(is_public=True, photos__position=0).exclude(stock=0)
    rows = list(queryset.order_by("id").values_list("id", "group", "facets")[:SAMPLE_SIZE])
    random.Random(0).shuffle(rows)
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for product_id, group, facets in rows:
        groups[next(iter(facets.get("category", ())), "")][group] = product_id
    categories = sorted(groups, key=lambda name: (not name, -len(groups[name]), name))
    return {name: list(groups[name].values())[:24] for name in categories[:MAX_CATEGORIES]}
