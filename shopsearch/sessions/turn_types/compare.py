"""Relative attribute feedback, and the `compare` and `question` prompts that request it."""

from collections.abc import Sequence

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from shopsearch.core.ranking.likelihoods import (
    ComparisonEvidence,
    DislikeEvidence,
    Evidence,
    LikeEvidence,
)
from shopsearch.exceptions import InvalidRequestError
from shopsearch.models import Turn
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.serializers import (
    NameField,
    ProductSerializer,
    ResponseSerializer,
)
from shopsearch.sessions.turn_types.base import (
    Chip,
    PromptPresenter,
    ReferenceGetter,
    register,
)
from shopsearch.sessions.turn_types.product_base import (
    ProductFeedbackTurnType,
    ProductTurnResponseSerializer,
    ProductTurnSerializer,
    get_product_title,
)
from shopsearch.sessions.types import Json, TurnData, UrlBuilder

ANSWERS = ("more", "less", "same")


class CompareTurnSerializer(ProductTurnSerializer):
    """The target has more, less or the same of `attribute` as `product`. Answers a question."""

    attribute = NameField()
    answer = serializers.ChoiceField(ANSWERS)
    similar = serializers.BooleanField(
        required=False,
        allow_null=True,
        help_text="The target is otherwise like this one. "
        "By default true, unless the turn answers a `question` or `compare` prompt.",
    )


class CompareTurnResponseSerializer(ProductTurnResponseSerializer):
    attribute = serializers.CharField()
    answer = serializers.ChoiceField(ANSWERS)
    similar = serializers.BooleanField()


class QuestionPromptSerializer(ResponseSerializer):
    """Answer it with a `compare` turn on this product and attribute."""

    attribute = serializers.CharField()
    product = ProductSerializer()


class ComparePromptPresenter(PromptPresenter):
    name = "compare"
    schema_position = 2
    text = gettext_lazy("Tell us how it differs from any of these.")
    tab_label = gettext_lazy("Compare")
    admin_label = gettext_lazy("How does it differ?")
    icon_path = "M4 8h15m-4-4 4 4-4 4M20 16H5m4-4-4 4 4 4"

    def is_available(self, context: SearchContext) -> bool:
        return bool(context.catalog.attributes)


class QuestionPromptPresenter(ComparePromptPresenter):
    name = "question"
    schema_position = 0
    text = gettext_lazy("%(more)s or %(less)s than this one?")
    tab_label = gettext_lazy("Ask me")
    admin_label = gettext_lazy("More or less?")
    icon_path = "M8.5 8.5a3.5 3.5 0 1 1 5.2 3.1c-1.1.6-1.7 1.3-1.7 2.9M12 19h.01"
    response_serializer = QuestionPromptSerializer

    def serialize(self, prompt: Json, context: SearchContext, build_url: UrlBuilder) -> Json:
        more, less = context.products.get_comparatives(prompt["attribute"])
        return {
            "text": capfirst(str(self.text) % {"more": more, "less": less}),
            "attribute": prompt["attribute"],
            "product": context.products.serialize_product(prompt["products"][0], build_url),
        }


@register
class CompareTurnType(ProductFeedbackTurnType):
    name = "compare"
    schema_position = 3
    admin_label = gettext_lazy("Comparison")
    explanations = {ComparisonEvidence.name: gettext_lazy("Fits your comparisons")}
    prompts = (ComparePromptPresenter(), QuestionPromptPresenter())
    request_serializer = CompareTurnSerializer
    response_serializer = CompareTurnResponseSerializer

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        if data["attribute"] not in context.catalog.attributes:
            raise InvalidRequestError("attribute", _("There is no such attribute."))
        super().validate(turn, data, context, get_reference_ids)
        if data.get("similar") is None:
            prompt = turn.prompt or {}
            is_answer = prompt.get("kind") == "compare" or (
                prompt.get("attribute") == data["attribute"]
                and data["product"] in prompt["products"]
            )
            turn.input["similar"] = not is_answer

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        row, key = context.products.get_row(turn.input["product"]), turn.input["attribute"]
        if row is None or key not in context.catalog.attributes:
            return []
        comparison = ComparisonEvidence(row, key, turn.input["answer"])
        if not turn.input.get("similar"):
            return [comparison]
        return [comparison, *build_similarity_evidence(row, differs=comparison.answer != "same")]

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        return {"similar": False, **super().serialize(turn, context, build_url)}

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        key, answer = turn.input["attribute"], turn.input["answer"]
        params = {"product": get_product_title(turn, context), "attribute": key}
        if answer == "same":
            return _("Same as %(product)s: %(attribute)s") % params
        params["comparison"] = get_comparative(key, answer, context)
        return str(capfirst(_("%(comparison)s than %(product)s") % params))

    def get_chip(self, turn: Turn, context: SearchContext) -> Chip:
        """Omit the title from the label if the chip has the product's image."""
        chip, answer = super().get_chip(turn, context), turn.input["answer"]
        if not chip.image_path or answer == "same":
            return chip
        comparative = get_comparative(turn.input["attribute"], answer, context)
        return Chip(str(capfirst(comparative)), chip.image_path)


def build_similarity_evidence(row: int, *, differs: bool) -> list[Evidence]:
    """Return the evidence of "like this". If the target `differs`, it is not `row` itself."""
    return [LikeEvidence(row), DislikeEvidence(row)] if differs else [LikeEvidence(row)]


def get_comparative(key: str, answer: str, context: SearchContext) -> str:
    """Return the label of attribute `key` for `answer`, which is "more" or "less"."""
    more, less = context.products.get_comparatives(key)
    return more if answer == "more" else less
