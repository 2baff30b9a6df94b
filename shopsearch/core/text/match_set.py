"""Decide which products match a query, from keywords, facets, color and visual similarity."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import compress, dropwhile, takewhile

import numpy as np

from shopsearch.core.analyzer import analyze
from shopsearch.core.arrays import Array, concatenate_ranges
from shopsearch.core.index.catalog import COLOR_FACET_NAMES, Catalog
from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.text.keywords import KeywordQuery, QueryTerm
from shopsearch.core.text.lexicon import is_common_word
from shopsearch.core.text.patterns import COLORS_BY_NAME
from shopsearch.core.tokenizer import fold_text, tokenize
from shopsearch.core.vision.color_names import BASIC_COLORS

# With the default encoder, an image that shows the text has a cosine of 0.09 or more.
MIN_MATCH_COSINE = 0.09
COSINE_MARGIN = 0.025  # below the catalog's best cosine
MIN_CALIBRATION_SIZE = 5
MAX_VISUAL_FRACTION = 0.6  # of the rows that satisfy the literal terms
MIN_COVERAGE = 0.65  # of the query's total IDF, if no product has all of three or more terms
MAX_VISUAL_ROWS = 16384

# A shop's color value that is one of these shades matches the basic color.
_SHADES = {
    "white": ("ivory",),
    "gray": ("charcoal", "anthracite", "silver"),
    "beige": ("cream", "tan", "khaki"),
    "brown": ("tan", "cognac"),
    "red": ("burgundy", "maroon", "crimson"),
    "pink": ("fuchsia", "magenta"),
    "yellow": ("mustard",),
    "green": ("olive",),
    "blue": ("navy", "turquoise", "teal"),
    "purple": ("lavender",),
}
_BASIC_COLOR_BY_NAME = {
    fold_text(name): color for name, color in COLORS_BY_NAME.items() if color in BASIC_COLORS
}
_COLOR_MODIFIERS = frozenset(["dark", "light", "pale", "bright", "dunkel", "hell"])
COLOR_TERMS = frozenset(_BASIC_COLOR_BY_NAME)


def find_matches(query: KeywordQuery, embedding: Array | None, catalog: Catalog) -> Array:
    """Return a (row_count,) mask of the primary image rows that satisfy every required term.

    A color, and a term that the shop uses in a facet value, must be satisfied literally. For any
    other term, an image that is close to the query's `embedding` can stand in.
    """
    terms = _select_terms(query)
    masks = [_match_term(term, catalog) for term in terms]
    everything = np.ones(catalog.row_count, bool)
    matches = reduce(np.logical_and, masks, everything if terms else ~everything)
    head = _find_head(query)
    is_literal = [_is_literal(term, term is head, catalog) for term in terms]
    free_terms = [term for term, literal in zip(terms, is_literal, strict=True) if not literal]
    if embedding is not None and len(catalog.reference_sample) and _is_visual(free_terms, head):
        is_allowed = reduce(np.logical_and, compress(masks, is_literal), everything)
        visual_matches = is_allowed & _match_images(embedding, matches, catalog)
        # If most tees are close to "tee with a pocket", their images say nothing about pockets.
        if not any(is_literal) or visual_matches.sum() <= MAX_VISUAL_FRACTION * is_allowed.sum():
            matches = matches | visual_matches
    if not matches.any() and len(terms) > 2:
        return _match_most_terms(query, masks)
    return matches


def find_excluded(query: KeywordQuery, catalog: Catalog) -> Array:
    """Return a mask of the rows whose title, facets or color have every term of a negated query."""
    masks = [
        _match_color(term, catalog) if term.text in COLOR_TERMS else term.in_title
        for term in _select_terms(query)
    ]
    return np.logical_and.reduce(masks or [np.zeros(catalog.row_count, bool)])


def _select_terms(query: KeywordQuery) -> list[QueryTerm]:
    """Return the required terms. In "dark red", "dark" only ranks."""
    following = [term.text for term in query.terms[1:]] + [""]
    return [
        term
        for term, next_text in zip(query.terms, following, strict=False)
        if term.is_required and not (term.text in _COLOR_MODIFIERS and next_text in COLOR_TERMS)
    ]


def _find_head(query: KeywordQuery) -> QueryTerm | None:
    """Return the term that names the product: "boots" in "rain boots for hiking"."""
    terms = dropwhile(lambda term: not term.is_required, query.terms)
    return [None, *takewhile(lambda term: term.is_required, terms)][-1]


def _is_literal(term: QueryTerm, is_head: bool, catalog: Catalog) -> bool:
    """The "high" of "high heels" is not literal merely because "Knee High" is a category."""
    if term.text in COLOR_TERMS or term.text[0].isdigit():
        return True
    is_value = len(catalog.get_postings(SearchField.PHRASE, term.text)) or term.in_pair.any()
    return _is_facet_term(term, catalog) and bool(is_head or is_value)


def _is_visual(free_terms: Sequence[QueryTerm], head: QueryTerm | None) -> bool:
    """Return whether an image can stand in for `free_terms`.

    The encoder also finds images for a brand that the shop lacks, and for the "running" of
    "running shoes" in a shop that describes shorts so and sells no shoes.
    """
    is_indexed = [bool(term.frequencies.any()) for term in free_terms]
    if any(is_indexed) and any(t is head and not t.frequencies.any() for t in free_terms):
        return False
    unindexed = (t.text for t, indexed in zip(free_terms, is_indexed, strict=True) if not indexed)
    return bool(free_terms) and all(map(is_common_word, unindexed))


def _is_facet_term(term: QueryTerm, catalog: Catalog) -> bool:
    forms = (term.text, f"{term.text}s", f"{term.text}es", term.text.removesuffix("s"))
    return not _get_facet_terms(catalog).keys().isdisjoint(forms)


def _match_term(term: QueryTerm, catalog: Catalog) -> Array:
    if term.text in COLOR_TERMS:
        return _match_color(term, catalog)
    # A tank top whose description says "wear it under a hoodie" is not in the category Hoodies.
    return term.in_title if _is_facet_term(term, catalog) else term.frequencies > 0


def _match_color(term: QueryTerm, catalog: Catalog) -> Array:
    color = _BASIC_COLOR_BY_NAME[term.text]
    mask = term.in_title.copy()
    names = [name for name, other in _BASIC_COLOR_BY_NAME.items() if other == color]
    for name in (*names, *_SHADES.get(color, ())):
        mask[catalog.get_postings(SearchField.PHRASE, name)] = True
    for name, value in _get_facet_terms(catalog).get(term.text, ()):
        if name.casefold() not in COLOR_FACET_NAMES and len(tokens := tokenize(value)) > 1:
            mask[catalog.get_postings(SearchField.PHRASE, " ".join(tokens))] = False  # "Red Wing"
    mask[catalog.get_postings(SearchField.PHRASE, term.text)] = True
    column, offset = list(BASIC_COLORS).index(color), 0
    for segment, facets in zip(catalog.segments, catalog.segment_facets, strict=True):
        if (table := facets.color_probabilities) is not None:
            is_color = table.argmax(axis=1) == column  # the value of the facet `color`
            mask[offset:][: segment.row_count] |= is_color & segment.has_image
        offset += segment.row_count
    mask |= term.in_pair
    # A description often lists the colors of all variants, so it is the last resort.
    return mask if mask.any() else term.frequencies > 0


def _match_images(embedding: Array, keyword_matches: Array, catalog: Catalog) -> Array:
    """The threshold is calibrated on the best image, and on the keyword matches' own images."""
    candidates = catalog.all_candidates if catalog.row_count <= MAX_VISUAL_ROWS else None
    candidates = candidates or catalog.get_candidates(_probe_clusters(embedding, catalog))
    # Secondary images are often close-ups, which have a moderate cosine with any query.
    is_primary = candidates.has_image & (candidates.rows == candidates.primary_image_rows)
    rows, cosines = candidates.rows[is_primary], candidates.project_embeddings(embedding[None])[0]
    cosines = cosines[is_primary]
    threshold = max(MIN_MATCH_COSINE, cosines.max(initial=0) - COSINE_MARGIN)
    if len(known_cosines := cosines[keyword_matches[rows]]) >= MIN_CALIBRATION_SIZE:
        threshold = max(threshold, np.quantile(known_cosines, 0.9))
    mask = np.zeros(catalog.row_count, bool)
    mask[rows[cosines >= threshold]] = True
    return mask


def _probe_clusters(embedding: Array, catalog: Catalog) -> Array:
    starts = catalog.base.cluster_starts
    order = np.argsort(-catalog.centroids.project_embeddings(embedding[None])[0])
    clusters = order[: np.diff(starts)[order].cumsum().searchsorted(MAX_VISUAL_ROWS) + 1]
    delta_rows = np.arange(catalog.base.row_count, catalog.row_count)
    return np.concatenate([concatenate_ranges(starts[clusters], starts[clusters + 1]), delta_rows])


def _match_most_terms(query: KeywordQuery, masks: Sequence[Array]) -> Array:
    weights = np.array([query.compute_idf(int(mask.sum())) for mask in masks], np.float32)
    return np.asarray(weights @ np.array(masks) >= MIN_COVERAGE * weights.sum())


def _get_facet_terms(catalog: Catalog) -> dict[str, list[tuple[str, str]]]:
    """Return the (facet name, value) pairs that have each term."""

    def index_pairs() -> dict[str, list[tuple[str, str]]]:
        pairs_by_term = defaultdict(list)
        for pair in {pair for segment in catalog.segments for pair in segment.facet_pairs}:
            for term in analyze(pair[1]):
                pairs_by_term[term].append(pair)
        return dict(pairs_by_term)

    return catalog.cache.get_or_compute("facet terms", index_pairs)
