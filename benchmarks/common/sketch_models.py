"""Train sketch models for a benchmark catalog, with checkpoints in benchmarks/out/."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from benchmarks.common.catalogs import OUTPUT_DIRECTORY
from shopsearch.core.arrays import Array
from shopsearch.core.encoder import get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.serialization import deserialize_arrays, serialize_arrays
from shopsearch.core.sketch.training import SketchTrainer
from shopsearch.core.vision.decoding import decode_image


class TrainedSketchModels(NamedTuple):
    parameters: dict[str, Array]
    generator_weights: dict[str, Array]


def train_sketch_models(
    name: str, catalog: Catalog, image_paths: Mapping[str, Path]
) -> TrainedSketchModels:
    """Resume from the checkpoint `out/sketch-NAME.safetensors`, if it exists."""
    path = OUTPUT_DIRECTORY / f"sketch-{name}.safetensors"
    trainer = SketchTrainer(
        catalog,
        get_encoder(catalog.encoder_id),
        lambda ids: ((id, decode_image(image_paths[id].read_bytes())) for id in ids),
        checkpoint=deserialize_arrays(path.read_bytes()) if path.exists() else None,
    )
    started_at = saved_at = time.process_time()
    with tqdm(desc=f"Training on {name}", total=trainer.progress[1], disable=None) as progress_bar:
        while not trainer.is_finished:
            trainer.step()
            progress_bar.update(trainer.progress[0] - progress_bar.n)
            if trainer.is_finished or time.process_time() - saved_at > 60:
                temporary_path = path.with_suffix(".partial")
                temporary_path.write_bytes(serialize_arrays(trainer.export_checkpoint()))
                temporary_path.replace(path)
                saved_at = time.process_time()
    if saved_at > started_at:
        print(f"{name}: trained in {(saved_at - started_at) / 60:.1f} CPU min, {trainer.config}")
    return TrainedSketchModels(trainer.parameters, trainer.gan_trainer.export_weights())
