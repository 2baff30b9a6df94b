"""A text query, which can contain filters, comparisons and negations."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import median_high
from typing import Any

import numpy as np
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from shopsearch.core.index.catalog import COLOR_FACET_NAMES
from shopsearch.core.index.filtering import Filter
from shopsearch.core.ranking.likelihoods import (
    ComparisonEvidence,
    Evidence,
    TextEvidence,
)
from shopsearch.core.text.parser import ParsedQuery
from shopsearch.core.text.refinement import apply_refinements, resolve_replacements
from shopsearch.core.tokenizer import tokenize
from shopsearch.exceptions import QueryWorkerUnavailableError
from shopsearch.models import Turn
from shopsearch.serving.query_encoding import client
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.filters import merge_filters, parse_filter, serialize_filter
from shopsearch.sessions.repository import load_cached_encoding, save_encoding
from shopsearch.sessions.serializers import (
    QueryTextField,
    RequestSerializer,
    ResponseSerializer,
)
from shopsearch.sessions.suggestions import correct_query, revert_hidden_terms
from shopsearch.sessions.term_visibility import build_vocabulary, parse_text
from shopsearch.sessions.turn_types.base import (
    Chip,
    ReferenceGetter,
    TurnType,
    register,
)
from shopsearch.sessions.turn_types.compare import build_similarity_evidence, get_comparative
from shopsearch.sessions.types import Json, TurnData, UrlBuilder

# Stored keys of `Turn.input`: the `ParsedQuery`, and the pivot product's ID by attribute key.
QUERY_KEY, PIVOT_IDS_KEY = "reading", "than"
SIMILAR_ID_KEY = "similar_to"  # Optional: the product that "like this" refers to.


class TextTurnSerializer(RequestSerializer):
    """A text query. Sizes, prices and refinements such as "no laces" are parsed from it."""

    text = QueryTextField()
    exact = serializers.BooleanField(required=False, help_text="Do not correct the spelling.")


class TextTurnResponseSerializer(ResponseSerializer):
    text = serializers.CharField()
    corrected = serializers.CharField(allow_null=True, help_text="The spelling-corrected text.")
    replaces = serializers.BooleanField(
        help_text="It replaced or cleared something earlier. Delete the turn to restore that."
    )


@register
class TextTurnType(TurnType):
    name = "text"
    schema_position = 0
    admin_label = gettext_lazy("Words")
    explanations = {TextEvidence.name: gettext_lazy("Matches your words")}
    request_serializer = TextTurnSerializer
    response_serializer = TextTurnResponseSerializer
    uses_encoder = True

    def read_form(self, form: QueryDict, files: MultiValueDict[str, Any]) -> Json:
        return {"text": form.get("text", ""), "exact": "exact" in form}

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        text, products, earlier_texts = data["text"], context.products, context.query_texts
        corrected = text if data.get("exact") else correct_query(products, text, earlier_texts)
        query = parse_text(products, earlier_texts, corrected)
        if query.requests_cheaper and query.max_price is None:
            query = replace(query, max_price=_compute_price_limit(get_reference_ids(), context))
        if (earlier := list(context.queries.values())) and not query.restarts:
            vocabulary = build_vocabulary(products, context.hidden_ids)
            query = resolve_replacements(corrected, query, earlier, vocabulary)
        if query.changes_color:
            names = [name for name in context.filter.facets if name.casefold() in COLOR_FACET_NAMES]
            query = replace(query, cleared_facets=[*query.cleared_facets, *names])
        turn.input = {
            "text": text,
            "corrected": None if corrected == text else corrected,
            QUERY_KEY: query.to_json(),
            PIVOT_IDS_KEY: {
                key: _select_pivot_id(key, reference_ids, context)
                for key in query.comparisons
                if (reference_ids := get_reference_ids())
            },
        }
        if self._replaces_earlier(turn, context):
            turn.input["replaces"] = True
        if query.requests_similar and (reference_ids := get_reference_ids()):
            turn.input[SIMILAR_ID_KEY] = reference_ids[0]
            turn.input[PIVOT_IDS_KEY] = dict.fromkeys(query.comparisons, reference_ids[0])
        turn.query = " ".join((query.text or text).lower().split())[:255]

    def _replaces_earlier(self, turn: Turn, context: SearchContext) -> bool:
        query, earlier = _load_query(turn), list(context.queries.values())
        if query.restarts:
            return bool(context.turns)
        old, new = map(serialize_filter, (context.filter, self.update_filter(turn, context.filter)))
        return (
            apply_refinements([*earlier, query])[:-1] != apply_refinements(earlier)
            or any(new["facets"].get(name) != values for name, values in old["facets"].items())
            or any(old[key] not in (None, new[key]) for key in ("min_price", "max_price"))
        )

    def encode(self, turn: Turn, context: SearchContext) -> Arrays:
        """While the query worker is unavailable, phrases have no embedding, only keywords."""
        version = client.get_version(self.name, context.catalog)
        encoding = load_cached_encoding(turn, version)
        phrases = [phrase for phrase, _is_negated in _get_phrases(turn, context)]
        if new_phrases := [phrase for phrase in phrases if _get_array_key(phrase) not in encoding]:
            with suppress(QueryWorkerUnavailableError):
                embeddings = client.encode_texts(context.index, context.catalog, new_phrases)
                encoding.update(zip(map(_get_array_key, new_phrases), embeddings, strict=True))
                save_encoding(turn, version, encoding)
        return encoding

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        evidence: list[Evidence] = [
            TextEvidence(
                phrase, encoding.get(_get_array_key(phrase)), is_negated, context.rules.synonyms
            )
            for phrase, is_negated in _get_phrases(turn, context)
        ]
        for key, pivot_id in sorted(turn.input[PIVOT_IDS_KEY].items()):
            row = context.products.get_row(pivot_id)
            if key in context.catalog.attributes and row is not None:
                evidence.append(ComparisonEvidence(row, key, _load_query(turn).comparisons[key]))
        similar_id = turn.input.get(SIMILAR_ID_KEY)
        if similar_id and (row := context.products.get_row(similar_id)) is not None:
            evidence += build_similarity_evidence(row, differs=bool(evidence))
        return evidence

    def update_filter(self, turn: Turn, filter: Filter) -> Filter:
        query = _load_query(turn)
        facets = {k: values for k, values in filter.facets.items() if k not in query.cleared_facets}
        filter = Filter(facets) if query.clears_price else replace(filter, facets=facets)
        return merge_filters(filter, parse_filter(turn.input[QUERY_KEY]))

    def get_query(self, turn: Turn) -> ParsedQuery:
        return _load_query(turn)

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        return str(turn.input["text"])

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        text = turn.input["text"]
        corrected = _redact_label(turn.input["corrected"] or text, turn, context)
        is_corrected = tokenize(corrected) != tokenize(text)
        return {
            "text": text,
            "corrected": corrected if is_corrected else None,
            "replaces": turn.input.get("replaces", False),
        }

    def get_chip(self, turn: Turn, context: SearchContext) -> Chip | None:
        query = context.queries[turn.number]
        parts = [
            _("like this") if SIMILAR_ID_KEY in turn.input else "",
            query.text,
            *(get_comparative(*pair, context) for pair in sorted(query.comparisons.items())),
            *(_("no %(thing)s") % {"thing": term} for term in query.negated_terms),
        ]
        label = ", ".join(filter(None, parts))
        return Chip(_redact_label(label, turn, context)) if label else None

    def get_input_without_chip(self, turn: Turn) -> Json | None:
        query = _load_query(turn)
        remainder = ParsedQuery(
            **serialize_filter(parse_filter(turn.input[QUERY_KEY])),
            restarts=query.restarts,
            clears_price=query.clears_price,
            cleared_facets=query.cleared_facets,
        )
        if remainder == ParsedQuery():
            return None
        texts = {key: turn.input[key] for key in ("text", "corrected")}
        return {**texts, QUERY_KEY: remainder.to_json(), PIVOT_IDS_KEY: {}}


def _load_query(turn: Turn) -> ParsedQuery:
    return ParsedQuery.from_json(turn.input[QUERY_KEY])


def _get_phrases(turn: Turn, context: SearchContext) -> list[tuple[str, bool]]:
    """Return (phrase, is_negated) for each phrase to match."""
    query = context.queries[turn.number]
    phrases = [(term, True) for term in query.negated_terms]
    return [*phrases, (query.text, False)] if query.text else phrases


def _get_array_key(phrase: str) -> str:
    return f"text {phrase}"  # The prefix avoids the key that safetensors reserves.


def _redact_label(label: str, turn: Turn, context: SearchContext) -> str:
    """Undo stored corrections in `label` whose products have been hidden since `turn` was added."""
    if not (corrected := turn.input["corrected"]):
        return label
    hidden_ids = context.rules.hidden_ids
    return revert_hidden_terms(context.products, hidden_ids, turn.input["text"], corrected, label)


def _select_pivot_id(key: str, reference_ids: list[str], context: SearchContext) -> str:
    """Return the reference product with the median score for attribute `key`."""
    catalog = context.catalog
    candidates = catalog.get_candidates([catalog.get_row(id) or 0 for id in reference_ids])
    scores = candidates.attribute_scores[list(catalog.attributes).index(key)]
    return reference_ids[int(np.argsort(scores)[np.isfinite(scores).sum() // 2])]


def _compute_price_limit(reference_ids: list[str], context: SearchContext) -> float | None:
    """Return the lower of the first and the median price of `reference_ids`, minus 0.01."""
    offers = [context.catalog.get_offer(id, context.products.scope) for id in reference_ids]
    prices = [offer.price for offer in offers if offer and offer.price]
    return round(min(prices[0], median_high(prices)) - 0.01, 2) if prices else None
