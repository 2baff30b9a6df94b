"""A product's rank in a search, its score components and its matching query terms."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from django.utils.html import strip_tags
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from shopsearch.core.analyzer import analyze
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import BoostEvidence, ComparisonEvidence, TextEvidence
from shopsearch.core.ranking.results import get_product_rank, get_ranked_ids
from shopsearch.merchandising.synonyms import stem_words
from shopsearch.presentation import call_guarded
from shopsearch.sessions.ranking import SearchState

COMPONENT_LABELS = {
    "semantic": gettext_lazy("Its photo fits the words"),
    "keywords": gettext_lazy("The words are in its title, filters, description or code"),
    ComparisonEvidence.name: gettext_lazy("Comparisons, such as “less pointy”"),
    BoostEvidence.name: gettext_lazy("Boosts and buries"),
}


class ResultPosition(NamedTuple):
    rank: int  # One-based.
    variant_id: str  # The variant that represents the group.
    is_pinned: bool


class TermMatch(NamedTuple):
    term: str
    field_labels: list[str]
    synonym: str


def find_position(state: SearchState, product_id: str) -> ResultPosition | None:
    """Return the position of the group of `product_id` in the results, counting pins."""
    if (unpinned_rank := get_product_rank(state.belief, product_id)) is None:
        return None
    pinned_ids = state.context.rules.pinned_ids
    variant_ids = state.context.catalog.get_variant_ids(product_id)
    # Pins move a product to the top, or down by at most `len(pinned_ids)`.
    for offset in (0, unpinned_rank):
        ids = get_ranked_ids(state.belief, offset, len(pinned_ids) + 1, pinned_ids=pinned_ids)
        for rank, result_id in enumerate(ids, offset + 1):
            if result_id in variant_ids:
                return ResultPosition(rank, result_id, result_id in pinned_ids)
    return None


def compute_score_components(belief: Belief, product_ids: list[str]) -> list[dict[str, float]]:
    """Return each product's log-likelihoods over the baseline, keyed as in `COMPONENT_LABELS`."""
    keyword_evidence = [replace(text, embedding=None) for text in _get_text_evidence(belief)]
    keyword_belief = Belief(belief.filtered_set, keyword_evidence)
    components = []
    for product_id in product_ids:
        scores = belief.explain_product(product_id)
        if TextEvidence.name in scores:
            scores["keywords"] = keyword_belief.explain_product(product_id)[TextEvidence.name]
            scores["semantic"] = scores[TextEvidence.name] - scores["keywords"]
        components.append({name: scores[name] for name in COMPONENT_LABELS if name in scores})
    return components


def find_term_matches(state: SearchState, product: Any) -> list[TermMatch]:
    """For each query term, list the fields of `product` that contain it or a synonym."""
    index = state.context.index

    def read_text(method_name: str) -> str:
        method = getattr(index, method_name)
        value = call_guarded(index, product.pk, method_name, lambda: method(product))
        return _flatten_text(list(value.values()) if isinstance(value, Mapping) else value or "")

    field_texts = {
        _("title"): read_text("get_title"),
        _("filters"): read_text("get_facets"),
        _("description"): strip_tags(read_text("get_text")),
        _("code"): f"{read_text('get_id')} {read_text('get_codes')}",
    }
    field_stems = {label: set(stem_words(analyze(text))) for label, text in field_texts.items()}
    queries = [item.text for item in _get_text_evidence(state.belief) if not item.negated]
    matches = []
    for term in dict.fromkeys(analyze(" ".join(queries))):
        for phrase in (term, *state.context.rules.synonyms.get(term, ())):
            stems = set(stem_words(phrase.split()))
            if labels := [label for label in field_stems if stems <= field_stems[label]]:
                matches.append(TermMatch(term, labels, "" if phrase == term else phrase))
                break
        else:
            matches.append(TermMatch(term, [], ""))
    return matches


def _get_text_evidence(belief: Belief) -> list[TextEvidence]:
    return [evidence for evidence in belief.evidence if isinstance(evidence, TextEvidence)]


def _flatten_text(value: Any) -> str:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return " ".join(map(_flatten_text, value)) if is_collection else str(value)
