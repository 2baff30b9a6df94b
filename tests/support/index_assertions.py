"""Inspect the catalog that an index serves."""

from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.vision.features import deserialize_features
from shopsearch.serving.catalog_cache import get_catalog


def get_served_ids(index, scope=""):
    catalog = get_catalog(index)
    return {id for id, _ in catalog.iter_products() if catalog.get_offer(id, scope)}


def get_served_offer(index, product, scope=""):
    return get_catalog(index).get_offer(index.get_id(product), scope)


def get_served_facets(index, scope=""):
    facet_counts = filter_products(get_catalog(index), scope).facet_counts
    return {name: dict(counts) for name, counts in facet_counts.items() if counts}


def find_ids_by_word(index, word):
    catalog = get_catalog(index)
    row_mask, rows = filter_products(catalog).row_mask, catalog.get_postings(SearchField.ALL, word)
    return {catalog.get_product_id(row) for row in rows if row_mask[row]}


def compute_image_similarity(index, product, shoe):
    """Return the cosine of `product`'s primary image and `shoe`'s, or None if it has no image."""
    catalog = get_catalog(index)
    candidates = catalog.get_candidates([catalog.get_row(index.get_id(product))])
    expected = deserialize_features([shoe.features]).embeddings[0]
    return float(candidates.embeddings[0] @ expected) if candidates.has_image[0] else None


def has_image_of(index, product, shoe):
    return (compute_image_similarity(index, product, shoe) or 0) > 0.995
