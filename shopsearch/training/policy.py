"""The `POLICY` job: train a prompt policy, and activate it unless the current one is better."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from threadpoolctl import threadpool_limits

from shopsearch.conf import settings
from shopsearch.core.arrays import Array
from shopsearch.core.dialogue import POLICY_FORMAT, PROMPT_KINDS
from shopsearch.core.ranking.results import PAGE_SIZE
from shopsearch.core.rl.trainer import PolicyTrainer, PolicyTrainingConfig
from shopsearch.core.serialization import add_prefix, strip_prefix
from shopsearch.core.simulation.population import TARGET_COUNTS
from shopsearch.index import ProductIndex
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.serving.policy import POLICY_ARTIFACT, POLICY_REPORT_ARTIFACT, load_active_policy
from shopsearch.serving.sketch_models import get_encoding_version
from shopsearch.storage.artifacts import delete_artifact, load_artifact, save_artifact
from shopsearch.training.user_simulator import UserSimulator

CHECKPOINT_KIND = "policy-checkpoint"
TRAINER_CONFIG = PolicyTrainingConfig()
_SPLITS = ("train", "validation")
_SKETCHES_PREFIX, _VERSION_KEY, _STATE_KEY = "drawings", "sketches", "record"  # In a checkpoint.
_KINDS_KEY = "prompt_kinds"


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    simulator = UserSimulator(index)
    # If every product fits on the first page, no prompt can improve the result.
    if (group_count := simulator.filtered_set.group_count) <= PAGE_SIZE:
        details = {"product_count": group_count, "page_size": PAGE_SIZE}
        return _save_report(simulator, "too_few_products", **details)
    trainer_arrays, trainer_state = _load_checkpoint(simulator)
    progress_total = 100 * (len(_SPLITS) + TRAINER_CONFIG.epoch_count)

    for split_index, split in enumerate(() if trainer_state else _SPLITS):
        for sketch_count in simulator.synthesize_sketches(split):
            progress = 100 * split_index + 100 * sketch_count // TARGET_COUNTS[split]
            context.report_progress(progress, progress_total, _("sketching"))
            if context.should_pause():
                return _save_checkpoint(simulator, {}, None)
    train_users, validation_users = map(simulator.get_population, _SPLITS)
    if not (train_users.sketches and validation_users.sketches):
        return _save_report(simulator, "too_few_photos")

    config = replace(TRAINER_CONFIG, kinds=tuple(settings.PROMPTS))
    active_policy = load_active_policy(index, simulator.catalog)
    trainer = PolicyTrainer(train_users, validation_users, active_policy, config)
    if trainer_state:
        trainer.load_checkpoint(trainer_arrays, trainer_state)
    with threadpool_limits(1):  # The arrays are too small to gain from more threads.
        while not trainer.is_finished:
            trainer.step()
            progress = 100 * (len(trainer.state.validation_scores) + 1)
            context.report_progress(progress, progress_total, _("searching"))
            if context.should_pause():
                return _save_checkpoint(simulator, *trainer.export_checkpoint())

    scores, weights = trainer.state.validation_scores, trainer.best_policy.weights
    if not trainer.has_improved:
        return _save_report(simulator, "rejected", validation=scores)
    meta = {"seconds": simulator.prompt_seconds, "validation": scores}
    save_artifact(*_get_artifact_key(simulator, POLICY_ARTIFACT), weights, meta)
    return _save_report(simulator, "accepted")


def _load_checkpoint(simulator: UserSimulator) -> tuple[Mapping[str, Array], dict[str, Any] | None]:
    """Restore the simulator's sketches, and return the trainer's arrays and state."""
    checkpoint = load_artifact(*_get_artifact_key(simulator, CHECKPOINT_KIND))
    if not checkpoint or checkpoint.meta[_VERSION_KEY] != get_encoding_version(simulator.catalog):
        return {}, None
    simulator.load_checkpoint(strip_prefix(_SKETCHES_PREFIX, checkpoint.arrays))
    if checkpoint.meta.get(_KINDS_KEY) != list(PROMPT_KINDS):  # The network has another shape.
        return {}, None
    return checkpoint.arrays, checkpoint.meta[_STATE_KEY]


def _save_checkpoint(
    simulator: UserSimulator, trainer_arrays: dict[str, Array], trainer_state: dict[str, Any] | None
) -> JobOutcome:
    arrays = trainer_arrays | add_prefix(_SKETCHES_PREFIX, simulator.export_checkpoint())
    meta: dict[str, Any] = {
        _VERSION_KEY: get_encoding_version(simulator.catalog),
        _STATE_KEY: trainer_state,
    }
    meta[_KINDS_KEY] = list(PROMPT_KINDS)
    save_artifact(*_get_artifact_key(simulator, CHECKPOINT_KIND), arrays, meta, bump_revision=False)
    return JobOutcome.PAUSED


def _save_report(simulator: UserSimulator, outcome: str, **details: Any) -> JobOutcome:
    """Store the outcome that `get_policy_status` describes, and delete the checkpoint."""
    artifact_key = _get_artifact_key(simulator, POLICY_REPORT_ARTIFACT)
    save_artifact(*artifact_key, {}, {"outcome": outcome, **details}, bump_revision=False)
    delete_artifact(simulator.index, CHECKPOINT_KIND, bump_revision=False)
    return JobOutcome.FINISHED


def _get_artifact_key(simulator: UserSimulator, kind: str) -> tuple[ProductIndex, str, str, int]:
    return simulator.index, kind, simulator.catalog.encoder_id, POLICY_FORMAT
