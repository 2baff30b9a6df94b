"""The `SKETCH` job: train the adapter and the GAN, with checkpoints that any worker can resume."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from joblib import cpu_count

from shopsearch.conf import settings
from shopsearch.core.encoder import get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.training import NoReadableImagesError, SketchTrainer
from shopsearch.images.files import iter_primary_images
from shopsearch.index import ProductIndex
from shopsearch.jobs.runner import JobContext, JobOutcome
from shopsearch.serving import sketch_models
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage.artifacts import delete_artifact, save_artifact

CHECKPOINT_KIND = "sketch checkpoint"
CHECKPOINT_INTERVAL_SECONDS = 60.0
STAGE_LABELS = {
    "adapter": _("Sketching the catalog"),
    "gan": _("Learning to turn sketches into photos"),
    "fusion": _("Testing on other products"),
}

# By index name. A worker that resumes its own trainer does not decode the images again.
_paused_trainers: dict[str, SketchTrainer] = {}


def run(index: ProductIndex, context: JobContext) -> JobOutcome:
    catalog = get_catalog(index)
    if not len(catalog.get_primary_image_rows()):
        return JobOutcome.FINISHED
    trainer, checkpoint_time = _load_trainer(index, catalog), time.monotonic()
    save_model = partial(
        save_artifact, index, encoder_id=catalog.encoder_id, format=sketch_models.SKETCH_FORMAT
    )
    with _limit_torch_threads(context.options.preemptible):
        while True:
            stage = trainer.stage
            context.report_progress(*trainer.progress, str(STAGE_LABELS[stage]))
            try:
                trainer.step()
            except NoReadableImagesError:  # Without a checkpoint, a retry selects other products.
                delete_artifact(index, CHECKPOINT_KIND, bump_revision=False)
                raise
            if trainer.is_finished:
                break
            if stage == "adapter" != trainer.stage and not sketch_models.can_render(index, catalog):
                save_model(sketch_models.MATCHER_ARTIFACT, arrays=trainer.parameters, meta={})
            should_pause = context.should_pause()
            if should_pause or time.monotonic() - checkpoint_time > CHECKPOINT_INTERVAL_SECONDS:
                arrays, meta = trainer.export_checkpoint(), {"done": trainer.progress[0]}
                save_model(CHECKPOINT_KIND, arrays=arrays, meta=meta, bump_revision=False)
                checkpoint_time = time.monotonic()
            if should_pause:
                _paused_trainers[index.name] = trainer
                return JobOutcome.PAUSED
    _publish_models(trainer, save_model)
    delete_artifact(index, CHECKPOINT_KIND, bump_revision=False)
    context.report_progress(*trainer.progress)
    return JobOutcome.FINISHED


def _load_trainer(index: ProductIndex, catalog: Catalog) -> SketchTrainer:
    checkpoint = sketch_models.load_artifact(index, catalog, CHECKPOINT_KIND)
    trainer = _paused_trainers.pop(index.name, None)
    encoder = get_encoder(catalog.encoder_id, settings.DEVICE)
    done_count = checkpoint.meta["done"] if checkpoint else None
    if trainer and (trainer.encoder, trainer.progress[0]) == (encoder, done_count):
        trainer.catalog = catalog
        return trainer
    arrays = checkpoint.arrays if checkpoint else None
    return SketchTrainer(catalog, encoder, partial(iter_primary_images, index), checkpoint=arrays)


def _publish_models(trainer: SketchTrainer, save_model: partial[None]) -> None:
    """Only the last save bumps the revision, so that the artifacts are served together."""
    meta = {
        "trained": timezone.now().isoformat(),
        "side": trainer.config.image_size,
        "steps": trainer.config.step_count,
        "among": len(trainer.catalog.reference_sample),
    }
    weights, samples = trainer.gan_trainer.export_weights(), {keys.SAMPLES: trainer.samples}
    save_model(sketch_models.GENERATOR_ARTIFACT, arrays=weights, meta={}, bump_revision=False)
    save_model(sketch_models.SAMPLES_ARTIFACT, arrays=samples, meta=meta, bump_revision=False)
    save_model(sketch_models.MATCHER_ARTIFACT, arrays=trainer.parameters, meta={})


@contextmanager
def _limit_torch_threads(is_worker: bool) -> Iterator[None]:
    """A worker leaves one core for web processes, unless it runs under `nice`."""
    reserves_core = is_worker and not (hasattr(os, "nice") and os.nice(0) > 0)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(max(1, min(thread_count, cpu_count() - reserves_core)))
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
