"""Check that a term from the snapshot belongs to a currently visible product."""

from collections.abc import Sequence
from itertools import chain

from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.text.parser import ParsedQuery, QueryParser
from shopsearch.core.text.postings import get_visible_postings
from shopsearch.core.text.vocabulary import CatalogVocabulary, ProductNames
from shopsearch.core.tokenizer import tokenize
from shopsearch.merchandising.rules import get_active_rules, has_query_rules
from shopsearch.models import IndexedProduct
from shopsearch.sessions.types import Json
from shopsearch.sessions.visibility import VisibleProducts

# Limits on the work for one term. A term that is not confirmed within them counts as hidden.
SAMPLE_ROW_COUNTS = (1, 32, 512)
MAX_DOCUMENT_COUNT = 64
MAX_PARSE_ATTEMPTS = 4


def is_term_visible(products: VisibleProducts, hidden_ids: frozenset[str], term: str) -> bool:
    """Return whether an available variant outside `hidden_ids` has `term`.

    The snapshot merges the terms of variants that share images, so a row confirms a term only if
    all of its variants are visible. Otherwise the documents of the visible variants are loaded.
    """
    for row_count in SAMPLE_ROW_COUNTS:
        filtered_set = products.apply_filter(hidden_ids)
        rows = get_visible_postings(filtered_set, SearchField.ALL, term, row_count).tolist()
        variant_lists = [_get_variant_ids(products, row) for row in rows]
        indexed_ids = filter(filtered_set.contains_product, chain.from_iterable(variant_lists))
        visible_ids = products.get_visible_ids(list(indexed_ids), hidden_ids)
        if any(map(set(visible_ids).issuperset, variant_lists)):
            return True
        if visible_ids and term in _load_terms(products, visible_ids[:MAX_DOCUMENT_COUNT]):
            return True
        if len(rows) < row_count:
            break
    return False


def get_hidden_ids(
    products: VisibleProducts, earlier_texts: Sequence[str], text: str
) -> frozenset[str]:
    """Return the IDs that rules hide once `text` follows the queries in `earlier_texts`."""
    hidden_ids = get_active_rules(products.index, products.catalog, earlier_texts).hidden_ids
    if not has_query_rules(products.index, products.catalog):
        return hidden_ids
    texts = [*earlier_texts, _parse_indexed(products, hidden_ids, text).text]
    return hidden_ids | get_active_rules(products.index, products.catalog, texts).hidden_ids


def parse_text(products: VisibleProducts, earlier_texts: Sequence[str], text: str) -> ParsedQuery:
    """Parse `text`, matching its sizes only to the facet values of visible products."""
    hidden_ids = get_hidden_ids(products, earlier_texts, text)
    for _ in range(MAX_PARSE_ATTEMPTS):
        query = _parse_indexed(products, hidden_ids, text)
        values = " ".join(chain.from_iterable(query.facets.values()))
        added_terms = set(tokenize(values)) - set(tokenize(text))
        unavailable_count = len(products.unavailable_ids)
        if all(is_term_visible(products, hidden_ids, term) for term in added_terms):
            return query
        if len(products.unavailable_ids) == unavailable_count:  # A retry would parse identically.
            break
    parser = QueryParser({name: [] for name in query.facets})
    return parser.parse_query(text, products.attribute_labels, has_prices=True)


def _parse_indexed(products: VisibleProducts, hidden_ids: frozenset[str], text: str) -> ParsedQuery:
    # The product code "UK100" is not a size, but "< 90" is a price even if a product has ID 90.
    if products.catalog.has_product_code(text) and any(map(str.isalpha, text)):
        return ParsedQuery(text)
    filtered_set = products.apply_filter(hidden_ids)

    def build_parser() -> QueryParser:
        facet_counts = filtered_set.facet_counts
        return QueryParser({name: list(dict(counts)) for name, counts in facet_counts.items()})

    parser = filtered_set.cache.get_or_compute("parser", build_parser)
    has_prices = filtered_set.price_range is not None
    vocabulary = build_vocabulary(products, hidden_ids)
    return parser.parse_query(
        text, products.attribute_labels, has_prices=has_prices, vocabulary=vocabulary
    )


def build_vocabulary(products: VisibleProducts, hidden_ids: frozenset[str]) -> CatalogVocabulary:
    def load_names(product_ids: list[str]) -> list[ProductNames]:
        documents = _load_documents(products, product_ids)
        return [ProductNames(document["title"], document["facets"]) for document in documents]

    return CatalogVocabulary(products.apply_filter(hidden_ids), load_names)


def _get_variant_ids(products: VisibleProducts, row: int) -> list[str]:
    segment_index, document_indices = products.catalog.get_appearance_documents(row)
    return [products.catalog.segments[segment_index].product_ids[i] for i in document_indices]


def _load_documents(products: VisibleProducts, product_ids: list[str]) -> list[Json]:
    """Return the indexed documents of the `product_ids` that are available."""
    products.load_products(product_ids)
    instances = map(products.get_product, product_ids)
    keys = [str(instance.pk) for instance in instances if instance is not None]
    rows = IndexedProduct.objects.filter(index=products.index.name, key__in=keys)
    return list(filter(None, rows.values_list("document", flat=True)))


def _load_terms(products: VisibleProducts, product_ids: list[str]) -> set[str]:
    texts = []
    for document in _load_documents(products, product_ids):
        texts += [document["title"], document["text"], *chain(*document["facets"].values())]
    return set(tokenize(" ".join(texts)))
