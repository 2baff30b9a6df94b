"""Check encoding and sketch training on a device: `python -m benchmarks.gpu_check`.

It needs no download, database or Django: the encoder has seeded random weights, and the catalog
is synthetic. `--device cpu` runs the same PyTorch code on small networks. Exits 1 if a check fails.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import SiglipConfig, SiglipModel, logging

from catalog.synthetic_shoes import generate_shoes, render_shoe
from shopsearch.core.encoder import Encoder, get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.sketch.config import GPU_CONFIG, SketchTrainingConfig, get_autocast_dtype
from shopsearch.core.sketch.training import SketchTrainer
from shopsearch.core.vision.features import extract_image_features

# The device "cpu" selects ONNX Runtime; "cpu:0" selects the PyTorch backend, as a GPU does.
TORCH_CPU = "cpu:0"
SMALL_LAYERS = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 3}
SMALL_CONFIG = SketchTrainingConfig(
    48, 16, 4, image_size=32, base_channels=8, depth=3, batch_size=8, step_count=60
)
FULL_CONFIG = replace(GPU_CONFIG, sketch_count=32, held_out_count=8, step_count=200)

CheckResults = Iterator[tuple[bool, str]]


def write_random_encoder(directory: Path, *, full_size: bool) -> None:
    """With `full_size`, the vision model has the default encoder's dimensions."""
    small_config = {**SMALL_LAYERS, "num_attention_heads": 2}
    logging.disable_progress_bar()
    torch.manual_seed(0)
    config = SiglipConfig(
        text_config=small_config
        | {"bos_token_id": None, "eos_token_id": None, "projection_size": 768 if full_size else 64},
        vision_config={} if full_size else small_config,
    )
    SiglipModel(config).save_pretrained(directory)
    preprocessor = {"size": 224, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (directory / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    Tokenizer(WordLevel({"?": 0}, unk_token="?")).save(str(directory / "tokenizer.json"))
    (directory / "tokenizer_config.json").write_text(json.dumps({"pad_token": "?"}))


@contextmanager
def limit_gpu_memory(device: str) -> Iterator[None]:
    """Limit this process to half of its last peak of temporary memory on `device`."""
    allocated = torch.cuda.memory_allocated(device)
    peak = torch.cuda.max_memory_allocated(device)
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(device).total_memory
    device_index = torch.device(device).index
    torch.cuda.set_per_process_memory_fraction((allocated + peak) / 2 / total, device_index)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device_index)
        torch.cuda.reset_peak_memory_stats(device)


def check_encoding(encoder: Encoder, images: list[Image.Image]) -> CheckResults:
    reference = get_encoder(encoder.model_id, TORCH_CPU).encode_images(images[:8]).embeddings
    encoder.encode_images(images)
    start_time = time.perf_counter()
    embeddings = encoder.encode_images(images).embeddings
    rate = len(images) / (time.perf_counter() - start_time)
    cosine = (embeddings[:8] * reference).sum(axis=1).min()
    yield cosine > 0.995, f"Encoding: {rate:.0f} images/s, cosine {cosine:.4f} with float32"
    if encoder.device != TORCH_CPU:
        with limit_gpu_memory(encoder.device):
            cosine = (encoder.encode_images(images).embeddings * embeddings).sum(axis=1).min()
        yield cosine > 0.999, f"Encoding with half the memory: cosine {cosine:.4f}"


def check_training(
    encoder: Encoder, images: list[Image.Image], config: SketchTrainingConfig
) -> CheckResults:
    features = extract_image_features(encoder, images)
    documents = [Document(str(n), str(n), "", image_features=[f]) for n, f in enumerate(features)]
    catalog = Catalog(Segment.build(documents, encoder.model_id))
    arguments = (catalog, encoder, lambda ids: [(id, images[int(id)]) for id in ids], config)
    trainer = SketchTrainer(*arguments)
    while not trainer.gan_trainer.step_count:
        trainer.step()

    start_time = time.perf_counter()
    losses = [trainer.gan_trainer.step() for _ in range(config.step_count - 20)]
    rate = len(losses) * config.batch_size / (time.perf_counter() - start_time)
    first_loss, last_loss = losses[0], np.mean(losses[-5:])
    dtype = get_autocast_dtype(encoder.device)
    speed = f"{rate:.0f} images/s at {config.image_size} px in {dtype}"
    yield (
        bool(last_loss < 0.8 * first_loss),
        f"GAN: {speed}, L1 loss from {first_loss:.2f} to {last_loss:.2f}",
    )
    if encoder.device != TORCH_CPU:
        with limit_gpu_memory(encoder.device):
            loss, chunks = trainer.gan_trainer.step(), trainer.gan_trainer.microbatch_count
        yield chunks > 1 and loss < first_loss, f"GAN with half the memory: {chunks} microbatches"

    resumed = SketchTrainer(*arguments, trainer.export_checkpoint())
    while resumed.gan_trainer.step_count == trainer.gan_trainer.step_count:
        resumed.step()
    loss = resumed.gan_trainer.step()
    yield loss < 0.8 * first_loss, f"Resumed from a checkpoint: L1 loss {loss:.2f}"
    while not resumed.is_finished:
        resumed.step()
    generated = resumed.samples[:, 2]
    is_finite = all(np.isfinite(values).all() for values in resumed.parameters.values())
    yield is_finite and bool(generated.std() > 10), f"Generated {len(generated)} held-out images"


def run_checks(device: str) -> CheckResults:
    on_gpu = device != "cpu"
    with TemporaryDirectory() as directory:
        write_random_encoder(Path(directory), full_size=on_gpu)
        encoder = get_encoder(directory, device if on_gpu else TORCH_CPU)
        images = [
            render_shoe(shoe, 256 if on_gpu else 96)
            for shoe in generate_shoes(256 if on_gpu else 32, 0)
        ]
        yield from check_encoding(encoder, images)
        yield from check_training(encoder, images, FULL_CONFIG if on_gpu else SMALL_CONFIG)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = parser.parse_args().device
    if device != "cpu" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device. To run on the CPU, pass --device cpu.")
    print(
        f"PyTorch {torch.__version__} on",
        "CPU" if device == "cpu" else torch.cuda.get_device_name(device),
    )
    has_failed = False
    for passed, message in run_checks(device):
        print("ok    " if passed else "FAILED", message)
        has_failed |= not passed
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
