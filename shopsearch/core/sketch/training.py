"""Resumable sketch training in three stages: the adapter, the GAN, and the fusion weight."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array
from shopsearch.core.encoder import Encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.serialization import add_prefix, strip_prefix
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.adapter import fit_adapter
from shopsearch.core.sketch.config import SketchTrainingConfig, select_config
from shopsearch.core.sketch.encoding import encode_strokes
from shopsearch.core.sketch.fusion import fit_fusion
from shopsearch.core.sketch.gan.dataset import GanExample
from shopsearch.core.sketch.gan.inference import SketchToImageModel
from shopsearch.core.sketch.gan.trainer import GanTrainer
from shopsearch.core.sketch.rendering import DISPLAY_SIZE, predict_color, render_strokes
from shopsearch.core.sketch.strokes import StrokeSet, compute_bounding_box
from shopsearch.core.sketch.synthetic import jitter_strokes

# Takes product IDs, and yields (ID, primary image) for those whose image is readable.
ImageLoader = Callable[[Sequence[str]], Iterable[tuple[str, Image.Image]]]

SAMPLE_COUNT = 12
_IMAGES_PER_STEP = 32
_HELD_OUT_COST = 4  # encoder passes per held-out product


class NoReadableImagesError(ValueError):
    def __init__(self, message: str = "None of the products' images could be read.") -> None:
        super().__init__(message)


class SketchTrainer:
    """Call `step` until `is_finished`. A checkpoint can be exported between any two steps."""

    def __init__(
        self,
        catalog: Catalog,
        encoder: Encoder,
        load_images: ImageLoader,
        config: SketchTrainingConfig | None = None,
        checkpoint: Mapping[str, Array] | None = None,
    ) -> None:
        self.catalog, self.encoder, self._load_images = catalog, encoder, load_images
        checkpoint = checkpoint or {}
        if checkpoint:
            self.config = SketchTrainingConfig(*checkpoint[keys.CONFIG].tolist())
            self._train_ids, self._held_out_ids = json.loads(checkpoint[keys.PRODUCT_IDS].tobytes())
        else:
            appearance_count = len(catalog.get_primary_image_rows())
            self.config = config or select_config(encoder.device, appearance_count)
            self._train_ids, self._held_out_ids = _split_products(catalog, self.config)
        self._encoded_count, self._evaluated_count = map(int, checkpoint.get(keys.COUNTS, (0, 0)))
        self.parameters = strip_prefix(keys.PARAMETERS_PREFIX, checkpoint)
        buffers = strip_prefix(keys.BUFFERS_PREFIX, checkpoint)
        self._buffers = defaultdict(list, {key: list(array) for key, array in buffers.items()})
        self._examples: dict[str, GanExample | None] = {}
        self._model: SketchToImageModel | None = None
        self.gan_trainer = GanTrainer([], self.config, encoder.device)
        if checkpoint:
            self.gan_trainer.load_checkpoint(strip_prefix(keys.GAN_PREFIX, checkpoint))

    @property
    def stage(self) -> str:
        if not self.parameters:
            return "adapter"
        return "gan" if self.gan_trainer.step_count < self.config.step_count else "fusion"

    @property
    def is_finished(self) -> bool:
        return keys.GENERATED_WEIGHT in self.parameters

    @property
    def progress(self) -> tuple[int, int]:
        """`(completed, total)`, in units of roughly equal duration."""
        completed = self._encoded_count + self.gan_trainer.step_count + self.is_finished
        completed += _HELD_OUT_COST * self._evaluated_count
        total = self.config.sketch_count + self.config.step_count + 1
        return completed, total + _HELD_OUT_COST * len(self._held_out_ids)

    @property
    def samples(self) -> Array:
        """Held-out products' image, sketch and generated image: (n, 3, size, size, 3) uint8."""
        return np.array(self._buffers[keys.SAMPLES], np.uint8)

    def step(self) -> None:
        steps = {"adapter": self._step_adapter, "gan": self._step_gan, "fusion": self._step_fusion}
        steps[self.stage]()

    def export_checkpoint(self) -> dict[str, Array]:
        ids = json.dumps([self._train_ids, self._held_out_ids]).encode()
        buffers = {key: np.stack(arrays) for key, arrays in self._buffers.items() if arrays}
        return {
            keys.CONFIG: np.array(astuple(self.config)),
            keys.PRODUCT_IDS: np.frombuffer(ids, np.uint8),
            keys.COUNTS: np.array([self._encoded_count, self._evaluated_count]),
            **add_prefix(keys.PARAMETERS_PREFIX, self.parameters),
            **add_prefix(keys.BUFFERS_PREFIX, buffers),
            **add_prefix(keys.GAN_PREFIX, self.gan_trainer.export_checkpoint()),
        }

    def _step_adapter(self) -> None:
        if self._encoded_count < self.config.sketch_count:
            index = self._encoded_count % len(self._train_ids)
            self._encode_product(self._train_ids, index, self._encoded_count, (0.1, 0.9))
            self._encoded_count += 1
            return
        rows, sketches = self._drain_buffers(self._train_ids, keys.SPATIAL, keys.EMBEDDING)
        spatial, embeddings = sketches.values()
        self.parameters = fit_adapter(spatial, embeddings, rows, self.catalog)

    def _step_gan(self) -> None:
        if not self.gan_trainer.examples:
            if self._load_examples(self._train_ids):
                return
            self.gan_trainer.examples = list(filter(None, map(self._examples.get, self._train_ids)))
            if not self.gan_trainer.examples:
                raise NoReadableImagesError
        self.gan_trainer.step()

    def _step_fusion(self) -> None:
        ids, index = self._held_out_ids, self._evaluated_count
        if index < len(ids):
            # Low-skill synthetic sketches are the most similar to human ones.
            if result := self._encode_product(
                ids, index, self.config.sketch_count + index, (0, 0.2)
            ):
                self._render_held_out(*result)
            self._evaluated_count += 1
            return
        rows, sketches = self._drain_buffers(ids, keys.SPATIAL, keys.EMBEDDING, keys.GENERATED)
        self.parameters |= fit_fusion(sketches, rows, self.catalog, self.parameters)

    def _render_held_out(self, example: GanExample, strokes: StrokeSet, encoding: dict) -> None:
        if self._model is None:
            self._model = SketchToImageModel(self.gan_trainer.export_weights(), self.encoder.device)
        color = predict_color(encoding, self.catalog, self.parameters)
        _, descriptors = render_strokes(strokes, color, self._model, self.encoder, self.catalog)
        self._buffers[keys.GENERATED].append(descriptors.astype(np.float16))
        if len(self._buffers[keys.SAMPLES]) < SAMPLE_COUNT:
            self._buffers[keys.SAMPLES].append(render_sample(example, self._model))

    def _encode_product(
        self, ids: Sequence[str], index: int, seed: int, skill_range: tuple[float, float]
    ) -> tuple[GanExample, StrokeSet, dict[str, Array]] | None:
        """Sketch `ids[index]` and buffer its encoding. Return None if its image is unreadable."""
        if ids[index] not in self._examples:
            self._load_examples(ids[index:])
        if (example := self._examples[ids[index]]) is None:
            return None
        rng = np.random.default_rng(seed)
        strokes = jitter_strokes(example.edge_map, rng, rng.uniform(*skill_range))
        encoding = encode_strokes(strokes, self.encoder, self.catalog)
        self._buffers[keys.PRODUCT_INDEX].append(np.array(index))
        for key in (keys.SPATIAL, keys.EMBEDDING):
            self._buffers[key].append(encoding[key])
        return example, strokes, encoding

    def _load_examples(self, ids: Sequence[str]) -> bool:
        """Load the next batch of `ids`. Return False if all were already loaded."""
        batch = [id for id in ids if id not in self._examples][:_IMAGES_PER_STEP]
        self._examples |= dict.fromkeys(batch)
        for id, image in self._load_images(batch):
            self._examples[id] = GanExample.from_image(image, self.config.image_size)
        return bool(batch)

    def _drain_buffers(self, ids: Sequence[str], *names: str) -> tuple[list[int], dict[str, Array]]:
        """Pop the buffers `names`, omitting products that were deleted during training."""
        rows = [
            self.catalog.get_row(ids[int(i)]) for i in self._buffers.pop(keys.PRODUCT_INDEX, [])
        ]
        if not any(mask := [row is not None for row in rows]):
            raise NoReadableImagesError
        arrays = {name: np.stack(self._buffers.pop(name))[mask] for name in names}
        return [row for row in rows if row is not None], arrays


def render_sample(example: GanExample, model: SketchToImageModel) -> Array:
    """Return the product image, a synthetic sketch of it, and the image generated from that."""
    strokes = jitter_strokes(example.edge_map, np.random.default_rng(0), 0.7)
    original, generated = (
        image.resize((DISPLAY_SIZE, DISPLAY_SIZE), Image.Resampling.LANCZOS)
        for image in (Image.fromarray(example.image), model.generate(strokes, example.color))
    )
    lines = 255 - strokes.render_lines(DISPLAY_SIZE, compute_bounding_box(strokes.aspect_ratio), 2)
    return np.stack([np.asarray(original), np.dstack([lines] * 3), np.asarray(generated)])


def _split_products(catalog: Catalog, config: SketchTrainingConfig) -> list[list[str]]:
    """Return training and held-out IDs. They share a group only if training would be empty."""
    rows = np.random.default_rng(0).permutation(catalog.get_primary_image_rows())
    rows = rows[: config.max_images + config.held_out_count]
    groups = catalog.get_candidates(rows).group_ids
    train_rows = rows[~np.isin(groups, groups[: config.held_out_count])]
    splits = (train_rows if len(train_rows) else rows, rows[: config.held_out_count])
    return [[catalog.get_product_id(row) for row in split] for split in splits]
