"""Load fitted attributes, concepts and attribute labels for serving."""

from django.conf import settings as django_settings
from django.utils.translation import get_language, gettext

from shopsearch.annotation import model_keys
from shopsearch.annotation.topics import get_attribute_topics
from shopsearch.core.attributes.classifier import Hyperplane, LearnedConcept
from shopsearch.core.index.attribute import Attribute, ConceptFacet
from shopsearch.core.serialization import from_stored_dict
from shopsearch.index import ProductIndex
from shopsearch.models import AttributeLabel, Topic, TopicModel
from shopsearch.storage.index_state import get_revision

# Assumed, not fitted: the field's value is exact, but a shopper's comparison is noisy.
NUMERIC_FIELD_RELIABILITY = 0.9

_LabelsByLanguage = dict[str, tuple[str, str]]
# Index name -> (revision, attribute key -> labels).
_label_cache: dict[str, tuple[int, dict[str, _LabelsByLanguage]]] = {}


def clear_cache() -> None:
    _label_cache.clear()


def load_attributes(index: ProductIndex, encoder_id: str) -> list[Attribute]:
    topics = get_attribute_topics(index).filter(enabled=True)
    models = TopicModel.objects.filter(topic__in=topics, encoder_id=encoder_id)
    models_by_topic = {model.topic_id: model for model in models}
    attributes = (build_attribute(topic, models_by_topic.get(topic.pk)) for topic in topics)
    return list(filter(None, attributes))


def build_attribute(topic: Topic, model: TopicModel | None) -> Attribute | None:
    """Return None if `topic` has neither a numeric field nor a `model`."""
    if topic.field:
        return Attribute(topic.key, field=topic.field, reliability=NUMERIC_FIELD_RELIABILITY)
    if model is None:
        return None
    arrays = model.get_arrays()
    gate = arrays[model_keys.GATE] if arrays[model_keys.GATE].size else None
    offset = float(arrays[model_keys.GATE_OFFSET])
    return Attribute(topic.key, arrays[model_keys.DIRECTION], None, model.reliability, gate, offset)


def load_concepts(index: ProductIndex, encoder_id: str) -> list[ConceptFacet]:
    models = TopicModel.objects.filter(
        topic__index=index.name,
        topic__kind=Topic.Kind.CONCEPT,
        topic__enabled=True,
        encoder_id=encoder_id,
    ).select_related("topic")
    return [build_concept(model) for model in models.order_by("topic")]


def build_concept(model: TopicModel) -> LearnedConcept:
    stored = from_stored_dict(Hyperplane, model.get_arrays())
    hyperplane = Hyperplane(stored.direction, float(stored.offset))  # Stored as a 0-d array.
    return LearnedConcept(model.topic.key, hyperplane, model.member_labels)


def get_attribute_labels(index: ProductIndex) -> dict[str, tuple[str, str]]:
    """Return the (more, less) labels, in the active language, of all attributes, enabled or not."""
    revision = get_revision(index)
    cached = _label_cache.get(index.name)
    if cached is None or cached[0] != revision:
        topics = get_attribute_topics(index)
        keys = topics.values_list("key", flat=True)
        labels: dict[str, _LabelsByLanguage] = {key: {} for key in keys}
        rows = AttributeLabel.objects.filter(topic__in=topics)
        for key, language, more, less in rows.values_list("topic__key", "language", "more", "less"):
            labels.setdefault(key, {})[language] = (more, less)
        cached = _label_cache[index.name] = (revision, labels)
    return {key: _select_translation(key, by_language) for key, by_language in cached[1].items()}


def _select_translation(key: str, labels: _LabelsByLanguage) -> tuple[str, str]:
    for code in (get_language() or "", django_settings.LANGUAGE_CODE, "en"):
        for language in (code.lower(), code.lower().partition("-")[0]):
            if language in labels:
                return labels[language]
    params = {"word": key.replace("_", " ")}
    return gettext("more %(word)s") % params, gettext("less %(word)s") % params
