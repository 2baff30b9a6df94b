"""Retrieval accuracy for human sketches: `python -m benchmarks.quality.sketch DATA`.

No human sketch is used for training. Writes a contact sheet per data set to benchmarks/out/.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from tqdm import tqdm

from benchmarks.common.catalogs import (
    OUTPUT_DIRECTORY,
    load_image_features,
    load_zappos_catalog,
    read_rows,
)
from benchmarks.common.sketch_augmentations import AUGMENTATIONS
from benchmarks.common.sketch_models import train_sketch_models
from benchmarks.common.timing import time_call
from shopsearch.core.arrays import Array, top_k_indices
from shopsearch.core.encoder import DEFAULT_ENCODER, get_encoder, resolve_model_id
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods.sketch import GeneratedImageSvm, SketchEvidence
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.encoding import encode_sketch
from shopsearch.core.sketch.gan.inference import SketchToImageModel
from shopsearch.core.sketch.matching import build_sketch_evidence
from shopsearch.core.sketch.rendering import render_sketch
from shopsearch.core.vision.decoding import decode_image

TILE_SIZE, SHEET_ROWS, SHEET_COLUMNS = 112, 12, 2
Encoding = dict[str, Array]


class SketchDataset(NamedTuple):
    catalog: Catalog
    image_paths: dict[str, Path]
    sketches: list[tuple[Path, str]]  # each with its product ID


def load_zappos_dataset(data_directory: Path, split: str) -> SketchDataset:
    directory = data_directory / "zappos"
    paths = {r["id"]: directory / r["image_link"] for r in read_rows(directory / "products.csv")}
    rows = [row for row in read_rows(directory / "sketches.csv") if row["split"] == split]
    sketches = [(directory / row["sketch"], row["product"]) for row in rows]
    return SketchDataset(load_zappos_catalog(data_directory), paths, sketches)


def load_directory_dataset(directory: Path) -> SketchDataset:
    paths = {path.stem: path for path in sorted((directory / "photos").iterdir())}
    features = zip(paths, load_image_features(list(paths.values())), strict=True)
    documents = [Document(id, id, id, image_features=[serialized]) for id, serialized in features]
    catalog = Catalog(Segment.build(documents, resolve_model_id(DEFAULT_ENCODER)))
    sketches = [(path, path.stem) for path in sorted((directory / "sketches").iterdir())]
    return SketchDataset(catalog, paths, sketches)


class SketchBenchmark:
    def __init__(self, name: str, dataset: SketchDataset) -> None:
        self.name, (self.catalog, self.image_paths, self.sketches) = name, dataset
        self.encoder = get_encoder(self.catalog.encoder_id)
        self.parameters, weights = train_sketch_models(name, self.catalog, self.image_paths)
        self.model = SketchToImageModel(weights)

    def measure_accuracy(self, augmentations: Sequence[str]) -> None:
        ranks, log_likelihoods, strips = defaultdict(list), [], []
        stride = max(1, len(self.sketches) // (SHEET_ROWS * SHEET_COLUMNS))
        for index, (path, id) in enumerate(tqdm(self.sketches, self.name, disable=None)):
            image, row = decode_image(path.read_bytes(), max_side=640), self.catalog.get_row(id)
            generated_image, scores_by_method = self._score_methods(image)
            for name in augmentations:
                augmented = AUGMENTATIONS[name](image, np.random.default_rng(index))
                evidence = self._build_direct_evidence(augmented)
                scores_by_method[f"direct, {name}"] = self._score_catalog(evidence)
            for method, scores in scores_by_method.items():
                ranks[method].append(int((scores >= scores[row]).sum()))  # The worst rank of a tie.
            fused_scores = scores_by_method["both"]
            log_likelihoods.append(fused_scores[row])
            if index % stride == 0:
                strips.append(self._render_strip(image, generated_image, fused_scores, id))
        print(f"\n{self.name}: {len(self.sketches)} sketches, {self.catalog.row_count:,} products")
        print(f"{'':22} top-1 top-10 top-100 median")
        for method, method_ranks in ranks.items():
            recalls = (f"{np.mean(np.array(method_ranks) <= k):6.1%}" for k in (1, 10, 100))
            print(f"{method:21}", *recalls, f"{median(method_ranks):7.0f}")
        print(f"GAN weight, relative to direct: {self.parameters[keys.GENERATED_WEIGHT]:.2f}")
        print(f"Mean log likelihood of the target: {np.mean(log_likelihoods):.2f} nats")
        self._save_contact_sheet(strips)

    def measure_latency(self) -> None:
        """Print latencies as multiples of one encoder forward pass."""
        timings, filtered_set = defaultdict(list), filter_products(self.catalog)
        stages: dict[str, Callable[[Image.Image, Encoding], object]] = {
            "encoder": lambda image, _: self.encoder.encode_images([image]),
            "direct": lambda image, _: Belief(filtered_set, [self._build_direct_evidence(image)]),
            "render": lambda *args: Belief(filtered_set, [self._build_fused_evidence(*args)]),
        }
        for path, _ in self.sketches[:15]:
            image = decode_image(path.read_bytes(), max_side=640)
            encoding = encode_sketch(image, self.encoder, self.catalog)
            for name, function in stages.items():
                timings[name].append(time_call(partial(function, image, encoding))[0])
        encoder_ms = median(timings.pop("encoder"))
        for name, times in timings.items():
            print(f"{name}: {median(times) / encoder_ms:.2f} encoder passes of {encoder_ms:.0f} ms")

    def _score_catalog(self, evidence: SketchEvidence) -> Array:
        return SketchEvidence.build_scorer([evidence], self.catalog)(self.catalog.all_candidates)

    def _build_direct_evidence(self, image: Image.Image) -> SketchEvidence:
        encoding = encode_sketch(image, self.encoder, self.catalog)
        return build_sketch_evidence(encoding, self.catalog, self.parameters)

    def _build_fused_evidence(self, image: Image.Image, encoding: Encoding) -> SketchEvidence:
        _, fused_encoding = self._render_image(image, encoding)
        return build_sketch_evidence(fused_encoding, self.catalog, self.parameters)

    def _render_image(self, image: Image.Image, encoding: Encoding) -> tuple[Image.Image, Encoding]:
        return render_sketch(
            image, encoding, self.model, self.encoder, self.catalog, self.parameters
        )

    def _score_methods(self, image: Image.Image) -> tuple[Image.Image, dict[str, Array]]:
        catalog, candidates, parameters = self.catalog, self.catalog.all_candidates, self.parameters
        encoding = encode_sketch(image, self.encoder, catalog)
        generated_image, fused = self._render_image(image, encoding)
        embeddings = self.encoder.encode_images([image]).embeddings
        svm = GeneratedImageSvm(fused[keys.SUPPORT_VECTORS], fused[keys.DUAL_COEFFICIENTS])
        return generated_image, {
            "plain cosine": candidates.project_embeddings(embeddings)[0],
            "direct, untrained": self._score_catalog(build_sketch_evidence(encoding, catalog)),
            "direct": self._score_catalog(build_sketch_evidence(encoding, catalog, parameters)),
            "GAN": svm.compute_scores(candidates),
            "both": self._score_catalog(build_sketch_evidence(fused, catalog, parameters)),
        }

    def _render_strip(
        self, sketch: Image.Image, generated_image: Image.Image, scores: Array, target_id: str
    ) -> Array:
        """Concatenate the sketch, the generated image, the top five, and the ranked target."""
        ids = [*map(self.catalog.get_product_id, top_k_indices(scores, 5)), target_id]
        results = [decode_image(self.image_paths[id].read_bytes()) for id in ids]
        tiles = [
            ImageOps.pad(image, (TILE_SIZE, TILE_SIZE), color="white")
            for image in [sketch, generated_image, *results]
        ]
        border = (0, 0, TILE_SIZE - 1, TILE_SIZE - 1)
        for tile, id in zip(tiles[2:], ids, strict=True):
            if id == target_id:
                ImageDraw.Draw(tile).rectangle(border, outline="green", width=2)
        rank = (scores >= scores[self.catalog.get_row(target_id)]).sum()
        ImageDraw.Draw(tiles[-1]).text((6, 4), f"#{rank}", "green", font_size=14)
        return np.hstack([np.asarray(tile) for tile in tiles])

    def _save_contact_sheet(self, strips: list[Array]) -> None:
        width = strips[0].shape[1] + 24
        sheet = Image.new("RGB", (width * SHEET_COLUMNS, TILE_SIZE * SHEET_ROWS), "white")
        for index, strip in enumerate(strips[: SHEET_ROWS * SHEET_COLUMNS]):
            column, row = divmod(index, SHEET_ROWS)
            sheet.paste(Image.fromarray(strip), (column * width, row * TILE_SIZE))
        sheet.save(path := OUTPUT_DIRECTORY / f"sketch-{self.name}.png")
        print(f"Contact sheet: {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--sets",
        nargs="+",
        default=["zappos", "shoe-v1-test"],
        help="zappos, or a directory in DATA with photos/ and sketches/ matched by name",
    )
    parser.add_argument("--split", choices=["test", "tune"], default="test")
    parser.add_argument("--canvases", nargs="*", choices=AUGMENTATIONS, default=list(AUGMENTATIONS))
    parser.add_argument("--time-only", action="store_true")
    options = parser.parse_args()
    for name in options.sets:
        if name == "zappos":
            benchmark = SketchBenchmark(name, load_zappos_dataset(options.data, options.split))
        else:
            benchmark = SketchBenchmark(name, load_directory_dataset(options.data / name))
        if not options.time_only:
            benchmark.measure_accuracy(options.canvases)
        benchmark.measure_latency()


if __name__ == "__main__":
    main()
