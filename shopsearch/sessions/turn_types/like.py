"""Positive relevance feedback."""

from collections.abc import Sequence

from django.utils.translation import gettext_lazy

from shopsearch.core.ranking.likelihoods import (
    Evidence,
    LikeEvidence,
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
class LikeTurnType(ProductFeedbackTurnType):
    name = "like"
    shows_interest = True
    schema_position = 5
    label = gettext_lazy("Like %(product)s")
    admin_label = gettext_lazy("More like this")
    explanations = {LikeEvidence.name: gettext_lazy("Similar to what you liked")}

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        row = context.products.get_row(turn.input["product"])
        return [] if row is None else [LikeEvidence(row)]
