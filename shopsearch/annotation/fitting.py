"""Refit a topic's model when its definition, its judgements or the catalog size changes."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from django.db.models import Count, Sum

from shopsearch.annotation import model_keys
from shopsearch.annotation.aggregation import LabelAggregator, ProductPair
from shopsearch.annotation.embeddings import (
    get_or_store_embeddings,
    get_pca_basis,
    load_codebook,
    save_codebook,
)
from shopsearch.annotation.topics import lock_topic
from shopsearch.conf import settings
from shopsearch.core.attributes import vocabulary
from shopsearch.core.attributes.binary_codes import Codebook
from shopsearch.core.attributes.classifier import LabeledEmbeddings, fit_and_validate_concept
from shopsearch.core.attributes.ranker import LabeledPairs
from shopsearch.core.attributes.sparse import SparseClassifier
from shopsearch.core.attributes.validation import ValidationResult, fit_and_validate_ranker
from shopsearch.core.attributes.zero_shot import ZeroShotAttributeBuilder
from shopsearch.core.encoder import get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.serialization import to_stored_dict
from shopsearch.index import ProductIndex
from shopsearch.models import Topic, TopicModel

MODEL_FORMAT = 1
MIN_APPEARANCE_COUNT = 3
# The change of catalog size at which a zero-shot direction, or the codebook, is recomputed.
_ZERO_SHOT_DRIFT_RATIO, _CODEBOOK_DRIFT_RATIO = 1.2, 2.0


def get_label_checksum(topic: Topic) -> tuple[int, int]:
    """Return the count and the primary key sum of the answers of trusted annotators."""
    judgements = topic.judgements.filter(answer__isnull=False, annotator__trusted=True)
    totals = judgements.aggregate(count=Count("pk"), checksum=Sum("pk", default=0))
    return totals["count"], int(totals["checksum"])


class TopicFitter:
    """Fits the topics of one catalog. The text encoder is loaded only for a zero-shot direction."""

    def __init__(self, index: ProductIndex, catalog: Catalog) -> None:
        self.index, self.catalog = index, catalog
        self.appearance_count = len(catalog.get_primary_image_rows())
        image_count = catalog.reference_sample.has_image.sum()
        self.can_fit = min(self.appearance_count, image_count) >= MIN_APPEARANCE_COUNT

    @cached_property
    def attribute_builder(self) -> ZeroShotAttributeBuilder:
        encoder = get_encoder(self.catalog.encoder_id, settings.DEVICE)
        return ZeroShotAttributeBuilder.from_catalog(encoder, self.catalog)

    def has_size_drift(self, previous_count: int, ratio: float = _ZERO_SHOT_DRIFT_RATIO) -> bool:
        counts = (previous_count, self.appearance_count)
        return max(counts) > ratio * min(counts)

    def update_model(self, topic: Topic) -> bool:
        """Refit the model of `topic` if it is outdated. Return whether it was."""
        if topic.field or not self.can_fit:
            return False
        encoder_id = self.catalog.encoder_id
        model = topic.topic_models.filter(encoder_id=encoder_id).first()
        definition = [MODEL_FORMAT, topic.key, topic.opposite, topic.categories]
        codebook = self._codebook if topic.is_concept else None
        if codebook:  # Caches a new snapshot's binary codes before an annotator needs them.
            codebook.get_packed_codes(self.catalog.base)
        if (
            model is None
            or model.definition != definition
            or self.has_size_drift(model.appearance_count)
        ):
            model = TopicModel(topic=topic, encoder_id=encoder_id, definition=definition)
            self._fit_zero_shot(topic, model)
        elif (model.answer_count, model.checksum) == get_label_checksum(topic) and (
            codebook is None or codebook.version == model.codebook_version
        ):
            return False
        self._fit_judgements(topic, model)
        with lock_topic(topic) as topic_exists:
            if topic_exists:
                topic.topic_models.filter(encoder_id=encoder_id).delete()
                model.save()
        return True

    def _fit_zero_shot(self, topic: Topic, model: TopicModel) -> None:
        builder, adjective = self.attribute_builder, vocabulary.get_adjective(topic.key)
        custom_adjective = vocabulary.make_custom_adjective(topic.key)
        if topic.is_concept:
            adjective = replace(custom_adjective, categories=())
        if topic.opposite:
            adjective = replace(custom_adjective, negative_terms=(topic.opposite,))
        if builder.get_present_categories(topic.categories) and topic.categories:
            adjective = replace(adjective, categories=tuple(topic.categories))
        attribute = builder.build_attribute(adjective)
        model.appearance_count = self.appearance_count
        model.categories = list(builder.get_applicable_categories(adjective))
        arrays = {
            model_keys.INITIAL_DIRECTION: attribute.direction,
            model_keys.INITIAL_RELIABILITY: attribute.reliability,
            model_keys.GATE: np.zeros(0) if attribute.gate is None else attribute.gate,
            model_keys.GATE_OFFSET: attribute.gate_offset,
        }
        model.update_arrays(**arrays)

    def _fit_judgements(self, topic: Topic, model: TopicModel) -> None:
        basis, arrays = get_pca_basis(self.catalog), model.get_arrays()
        direction, aggregator = arrays[model_keys.INITIAL_DIRECTION], LabelAggregator(topic)
        embeddings = get_or_store_embeddings(self.index, self.catalog, aggregator.product_ids)
        prior_logits = aggregator.compute_prior_logits(basis, direction, embeddings)
        estimate = aggregator.aggregate_labels(prior_logits)
        pairs = [pair for pair in aggregator.item_indices if set(pair) - {""} <= embeddings.keys()]
        item_indices = [aggregator.item_indices[pair] for pair in pairs]
        labels, weights = (column[item_indices] for column in estimate.get_weighted_labels())
        features = np.zeros((len(pairs), len(basis.mean)), np.float32)
        for row, (first, second) in enumerate(pairs):
            features[row] = embeddings[first] - embeddings.get(second, 0)

        model.reliability = float(arrays[model_keys.INITIAL_RELIABILITY])
        result = ValidationResult(None, 0, False)
        if topic.is_concept:
            data = LabeledEmbeddings(features, labels > 0, weights)
            result = self._fit_concept(model, pairs, data)
        else:
            if pairs:
                labeled_pairs = LabeledPairs(features, labels - 1, weights)
                is_random = np.array([pair in aggregator.random_pairs for pair in pairs])
                direction, model.reliability, result = fit_and_validate_ranker(
                    basis, direction, model.reliability, labeled_pairs, is_random
                )
            model.update_arrays(**{model_keys.DIRECTION: direction})
        model.accuracy, model.held_out_count = result.accuracy, result.held_out_count
        model.converged = result.converged
        model.answer_count, model.checksum = aggregator.answer_count, aggregator.checksum
        model.annotator_stats = {
            str(pk): [float(estimate.reliability[i]), int(estimate.overlap_counts[i])]
            for pk, i in aggregator.annotator_indices.items()
        }

    def _fit_concept(
        self, model: TopicModel, pairs: list[ProductPair], data: LabeledEmbeddings
    ) -> ValidationResult:
        basis = get_pca_basis(self.catalog)
        initial_direction = model.get_arrays()[model_keys.INITIAL_DIRECTION]
        hyperplane, result = fit_and_validate_concept(basis, initial_direction, data)
        classifier = SparseClassifier.from_hyperplane(hyperplane, basis, self._codebook)
        model.update_arrays(**to_stored_dict(hyperplane), **to_stored_dict(classifier))
        model.codebook_version = self._codebook.version
        confident_indices = np.flatnonzero(data.weights > 0.5)
        model.member_labels = {pairs[i][0]: bool(data.labels[i]) for i in confident_indices}
        return result

    @cached_property
    def _codebook(self) -> Codebook:
        codebook, appearance_count = load_codebook(self.index, self.catalog)
        if codebook is None or self.has_size_drift(appearance_count, _CODEBOOK_DRIFT_RATIO):
            codebook = Codebook.fit(get_pca_basis(self.catalog))
            save_codebook(self.index, self.catalog, codebook, self.appearance_count)
        return codebook
