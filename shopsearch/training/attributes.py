"""The `ATTRIBUTES` job: select attributes, and refit the models of outdated topics."""

import logging
from collections.abc import Iterable

from shopsearch.annotation import topics
from shopsearch.annotation.fitting import TopicFitter
from shopsearch.conf import settings
from shopsearch.core.attributes.proposal import propose_attributes
from shopsearch.core.encoder import EncoderUnavailable, get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtering import COLOR_FACET
from shopsearch.core.vision.color_names import encode_color_names
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.models import ProductEmbedding, Topic, TopicModel
from shopsearch.serving.catalog_cache import (
    COLOR_DIRECTIONS_KEY,
    COLOR_NAMES_ARTIFACT,
    COLOR_NAMES_FORMAT,
    get_catalog,
)
from shopsearch.storage.artifacts import load_artifact, save_artifact
from shopsearch.storage.index_state import bump_revision, get_cached_state, load_index_state

logger = logging.getLogger(__name__)

_PROPOSALS_ARTIFACT, _PROPOSALS_FORMAT, _APPEARANCE_COUNT_KEY = "proposals", 1, "looks"
_REPROPOSAL_SIZE_RATIO = 2.0


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    fitter = TopicFitter(index, get_catalog(index))
    encoder_id = fitter.catalog.encoder_id
    if encoder_id != get_cached_state(index).encoder_id:  # The new snapshot is still downloading.
        return JobOutcome.PAUSED
    _encode_color_names(index, fitter.catalog)
    _select_attributes(index, fitter)
    index_topics = list(Topic.objects.filter(index=index.name))
    for done_count, topic in enumerate(index_topics, 1):
        is_changed = _refit_topic(index, fitter, topic)
        context.report_progress(done_count, len(index_topics), topic.key)
        if is_changed and done_count < len(index_topics) and context.should_pause():
            return JobOutcome.PAUSED
    if encoder_id == load_index_state(index).encoder_id:
        TopicModel.objects.filter(topic__index=index.name).exclude(encoder_id=encoder_id).delete()
        ProductEmbedding.objects.filter(index=index.name).exclude(encoder_id=encoder_id).delete()
    return JobOutcome.FINISHED


def refit_topics(index: ProductIndex, selected_topics: Iterable[Topic]) -> None:
    """Refit only `selected_topics`, in this process and without waiting for the job's lease."""
    try:
        fitter = TopicFitter(index, get_catalog(index))
        for topic in selected_topics:
            _refit_topic(index, fitter, topic)
    except (IndexNotReadyError, EncoderUnavailable) as error:
        logger.warning("Topics of index %s cannot be fitted yet: %s", index.name, error)


def _refit_topic(index: ProductIndex, fitter: TopicFitter, topic: Topic) -> bool:
    is_changed = fitter.update_model(topic)
    if is_changed and topic.enabled:
        bump_revision(index)
    return is_changed


def _encode_color_names(index: ProductIndex, catalog: Catalog) -> None:
    artifact_key = (index, COLOR_NAMES_ARTIFACT, catalog.encoder_id, COLOR_NAMES_FORMAT)
    if catalog.facet_table.is_derived(COLOR_FACET) and not load_artifact(*artifact_key):
        directions = encode_color_names(get_encoder(catalog.encoder_id, settings.DEVICE))
        save_artifact(*artifact_key, {COLOR_DIRECTIONS_KEY: directions}, {})


def _select_attributes(index: ProductIndex, fitter: TopicFitter) -> None:
    """Sync the declared attributes. If none is declared or created by staff, propose some."""
    has_declared = topics.sync_declared_attributes(index)
    attributes = topics.get_attribute_topics(index)
    untrained_topics = attributes.filter(field="", topic_models=None, judgements=None)
    for topic in untrained_topics.filter(key__in=topics.get_numeric_fields(fitter.catalog)):
        attributes.filter(pk=topic.pk).update(field=topic.key)
        bump_revision(index)
    if has_declared or not fitter.can_fit or attributes.filter(proposed=False).exists():
        return
    artifact_key = (index, _PROPOSALS_ARTIFACT, fitter.catalog.encoder_id, _PROPOSALS_FORMAT)
    previous = load_artifact(*artifact_key)
    if not previous or fitter.has_size_drift(
        previous.meta[_APPEARANCE_COUNT_KEY], _REPROPOSAL_SIZE_RATIO
    ):
        proposals = propose_attributes(fitter.attribute_builder)
        topics.replace_proposals(index, [attribute.key for attribute in proposals])
        save_artifact(*artifact_key, {}, {_APPEARANCE_COUNT_KEY: fitter.appearance_count})
