"""Find the terms and rows of visible products that complete a partly typed query."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from shopsearch.core.analyzer import analyze, is_code_like
from shopsearch.core.arrays import Array, is_in_sorted, top_k_indices
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import FilteredSet
from shopsearch.core.index.filtering import COLOR_FACET
from shopsearch.core.index.snapshot import SearchField
from shopsearch.core.text.expansion import INFLECTION_WEIGHT, expand_term
from shopsearch.core.text.postings import count_postings, get_visible_postings
from shopsearch.core.text.spelling import MIN_TWO_EDIT_LENGTH
from shopsearch.core.tokenizer import normalize_product_code, tokenize
from shopsearch.core.vision.color_names import BASIC_COLORS

MAX_TERMS_PER_SEGMENT, MAX_FUZZY_TERMS_PER_SEGMENT, MIN_FUZZY_LENGTH = 40, 2000, 3
MAX_CONTEXT_ROWS, MAX_CONTEXT_TERMS, MAX_COMPLETION_ROWS = 2000, 4, 128


@dataclass(frozen=True, eq=False)
class Completion:
    term: str  # as indexed: without case or accents
    rows: Array  # visible rows with `term` and the preceding terms; title matches first
    is_in_title: bool  # whether `rows[0]` is known to have `term` in a variant's title


def split_query(text: str) -> tuple[str, str]:
    """Return the text before the last word, and that word as a token."""
    text = text.strip()
    last_word = re.split(r"[^\w'’]", text)[-1]
    return text.removesuffix(last_word), normalize_product_code(last_word)


def complete_query(text: str, filtered_set: FilteredSet, limit: int) -> list[Completion]:
    """Return completions of the last word, by frequency among rows with the preceding terms.

    If no visible term starts with the last word, terms that do so up to a typo are returned.
    """
    preceding_text, prefix = split_query(text)
    if not prefix:
        return []
    catalog, preceding_tokens = filtered_set.catalog, tokenize(preceding_text)
    # A color that is derived from images is in no posting list; `rank_rows` applies it.
    colors = BASIC_COLORS if catalog.facet_table.is_derived(COLOR_FACET) else ()
    context_terms = [term for term in analyze(preceding_text) if term not in colors]
    context_rows = _find_context_rows(context_terms[-MAX_CONTEXT_TERMS:], filtered_set)
    terms = _find_prefix_terms(SearchField.TITLE, prefix, catalog, MAX_TERMS_PER_SEGMENT)
    costs = dict.fromkeys(terms, 1.0)
    if len(prefix) >= MIN_FUZZY_LENGTH:  # A shorter prefix is rarely a finished word.
        costs[prefix] = 0.0
    visible_rows = (get_visible_postings(filtered_set, SearchField.TITLE, t, 1) for t in terms)
    if is_misspelled := not any(map(len, visible_rows)):
        costs = _find_fuzzy_terms(prefix, filtered_set)
    matches = []
    for term, cost in costs.items():
        postings = catalog.get_postings(SearchField.TITLE, term)
        if context_rows is None:
            rows = get_visible_postings(filtered_set, SearchField.TITLE, term, MAX_COMPLETION_ROWS)
            frequency = len(postings) if len(rows) == MAX_COMPLETION_ROWS else len(rows)
        else:
            frequency = len(rows := context_rows[is_in_sorted(context_rows, postings)])
        if frequency and term not in preceding_tokens:
            matches.append((cost, -frequency, term, rows[:MAX_COMPLETION_ROWS]))
    matches.sort(key=lambda match: match[:3])
    if is_misspelled:  # Only the most probable kind of typo.
        matches = [match for match in matches if match[0] == matches[0][0]]
    return [_build_completion(term, rows, catalog) for *_, term, rows in matches[:limit]]


def find_code_matches(text: str, filtered_set: FilteredSet, limit: int) -> list[str]:
    """Return the IDs of the products whose code is `text`, then of those with it as a prefix."""
    code, catalog = normalize_product_code(text), filtered_set.catalog
    if not is_code_like(code):
        return []
    ids = [
        segment.product_ids[document]
        for segment in catalog.segments
        for document in segment.product_codes.find_all(code)[:limit]
    ]
    rows: dict[int, None] = {}
    for term in _find_prefix_terms(SearchField.CODE, code, catalog, MAX_TERMS_PER_SEGMENT):
        postings = get_visible_postings(filtered_set, SearchField.CODE, term, limit)
        rows |= dict.fromkeys(postings.tolist())
    return [*filter(filtered_set.contains_product, ids), *map(filtered_set.get_product_id, rows)]


def rank_rows(completion: Completion, tokens: Sequence[str], catalog: Catalog) -> Array:
    """Return `completion.rows`, those whose image has a color named in `tokens` first."""
    colors = [color for color in BASIC_COLORS if color in tokens]
    if not (colors and catalog.facet_table.is_derived(COLOR_FACET)):
        return completion.rows
    candidates = catalog.get_candidates(completion.rows)
    probabilities, _ = catalog.facet_table.get_memberships(candidates, COLOR_FACET, colors)
    return completion.rows[np.argsort(-probabilities.sum(axis=1), kind="stable")]


def iter_row_variants(
    filtered_set: FilteredSet, row: int
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield the ID and the (facet name, value) pairs of each visible variant of `row`."""
    index, documents = filtered_set.catalog.get_appearance_documents(row)
    result = filtered_set.segment_results[index]
    segment = result.segment
    for document in documents[result.document_mask[documents]].tolist():
        value_ids = segment.facet_value_ids[slice(*segment.facet_starts[document : document + 2])]
        yield segment.product_ids[document], [segment.facet_pairs[i] for i in value_ids.tolist()]


def find_facet_product(filtered_set: FilteredSet, name: str, value: str) -> str | None:
    """Return the ID of a visible product whose facet `name` has `value`."""
    for result in filtered_set.segment_results:
        if (name, value) in (facets := result.facets).pairs:
            entries = np.flatnonzero(facets.value_ids == facets.pairs.index((name, value)))
            documents = facets.starts.searchsorted(entries, "right") - 1
            if len(documents := documents[result.document_mask[documents]]):
                return result.segment.product_ids[documents[0]]
    return None


def _build_completion(term: str, rows: Array, catalog: Catalog) -> Completion:
    name_postings = catalog.get_postings(SearchField.NAME, next(iter(analyze(term)), term))
    in_title = is_in_sorted(rows, name_postings)
    return Completion(term, rows[np.argsort(~in_title, kind="stable")], bool(in_title.any()))


def _find_prefix_terms(field: SearchField, prefix: str, catalog: Catalog, limit: int) -> list[str]:
    """Return each segment's `limit` most frequent terms with `prefix`, most frequent first."""
    frequencies: Counter[str] = Counter()
    for segment in catalog.segments:
        index = segment.inverted_indexes[field]
        start, stop = index.get_prefix_range(prefix)
        indices = start + top_k_indices(np.asarray(index.counts[start:stop]), limit)
        terms = map(bytes.decode, index.terms[indices].tolist())
        frequencies.update(dict(zip(terms, index.counts[indices].tolist(), strict=True)))
    return [term for term, _ in frequencies.most_common()]


def _find_fuzzy_terms(prefix: str, filtered_set: FilteredSet) -> dict[str, float]:
    """Return the terms that start with a misspelling of `prefix`, with their edit costs."""
    if len(prefix) < MIN_FUZZY_LENGTH or not prefix.isalpha():
        return {}
    if len(get_visible_postings(filtered_set, SearchField.ALL, prefix, 1)):
        return {}
    catalog, max_edits = filtered_set.catalog, 1 + (len(prefix) >= MIN_TWO_EDIT_LENGTH)
    terms = _find_prefix_terms(SearchField.TITLE, prefix[0], catalog, MAX_FUZZY_TERMS_PER_SEGMENT)
    costs: dict[str, float] = {}
    for length in range(max(len(prefix) - 1, MIN_FUZZY_LENGTH), len(prefix) + max_edits + 1):
        heads = [term[:length] for term in terms]
        for head, edit_distance, index in process.extract(
            prefix, heads, scorer=OSA.distance, score_cutoff=max_edits, limit=MAX_TERMS_PER_SEGMENT
        ):
            # An omission or a transposition keeps every typed letter, so it is more probable.
            keeps_letters = LCSseq.similarity(sorted(prefix), sorted(head)) == len(prefix)
            cost = edit_distance - 0.5 * keeps_letters
            costs[terms[index]] = min(cost, costs.get(terms[index], cost))
    return costs


def _find_context_rows(terms: list[str], filtered_set: FilteredSet) -> Array | None:
    """Return a sample of visible rows with `terms`, ignoring any term that would leave none."""
    catalog, rows = filtered_set.catalog, None
    for term in sorted(terms, key=lambda term: count_postings(catalog, term)):
        weights = expand_term(term, catalog)
        forms = {term, *(form for form in weights if weights[form] >= INFLECTION_WEIGHT)}
        for field in (SearchField.LABEL, SearchField.ALL):  # Descriptions only as a fallback.
            if rows is None:
                parts = [
                    get_visible_postings(filtered_set, field, form, MAX_CONTEXT_ROWS)
                    for form in forms
                ]
            else:
                parts = [rows[is_in_sorted(rows, catalog.get_postings(field, f))] for f in forms]
            if len(matches := np.unique(np.concatenate(parts))):
                rows = matches
                break
    return rows
