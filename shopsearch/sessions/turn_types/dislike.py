"""Negative relevance feedback."""

from collections.abc import Sequence

from django.utils.translation import gettext_lazy

from shopsearch.core.ranking.likelihoods import (
    DislikeEvidence,
    Evidence,
)
from shopsearch.models import Turn
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.turn_types.base import (
    register,
)
from shopsearch.sessions.turn_types.product_base import (
    ProductFeedbackTurnType,
)


@register
class DislikeTurnType(ProductFeedbackTurnType):
    name = "dislike"
    schema_position = 6
    label = gettext_lazy("Not %(product)s")
    admin_label = gettext_lazy("Not this")
    explanations = {DislikeEvidence.name: gettext_lazy("Unlike what you turned down")}

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        row = context.products.get_row(turn.input["product"])
        return [] if row is None else [DislikeEvidence(row)]
