"""Reference users: simulated users with perception from a CSV file and human-drawn sketches."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods import Evidence
from shopsearch.core.simulation.first_turns import describe_target
from shopsearch.core.simulation.perception import CsvPerception
from shopsearch.core.simulation.user import SimulatedUser
from shopsearch.core.vision.decoding import InvalidImageError, decode_image

USERS_PER_SKETCH = 3


def load_reference_users(
    catalog: Catalog,
    perception_path: Path,
    sketches_path: Path,
    encode_sketch: Callable[[Image.Image], Evidence],
    *,
    split: str = "test",
    seed: int = 0,
    limit: int | None = None,
) -> list[SimulatedUser]:
    """`sketches_path` is a CSV file with the columns sketch, product and optionally split."""
    perception = CsvPerception(catalog, perception_path)
    with sketches_path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        if not {"sketch", "product"} <= set(reader.fieldnames or ()):
            raise ValueError(f"{sketches_path.name} needs the columns sketch and product.")
        records = [record for record in reader if record.get("split", split) == split]
    records = [record for record in records if catalog.get_row(record["product"]) is not None]
    if not records:
        raise ValueError(f"{sketches_path.name} has no {split} sketch of any indexed product.")
    if limit and limit < len(records):
        records = [records[index * len(records) // limit] for index in range(limit)]
    sketches = []
    for record in tqdm(records, "Sketches", leave=False, disable=None):
        content = (sketches_path.parent / record["sketch"]).read_bytes()
        try:
            evidence = encode_sketch(decode_image(content, keep_alpha=True))
        except InvalidImageError as error:
            raise ValueError(f"{record['sketch']}: {error}") from error
        sketches.append((catalog.get_row(record["product"]) or 0, evidence))
    rng = np.random.default_rng(seed)
    return [
        SimulatedUser(
            target,
            perception,
            sketch,
            int(rng.integers(2**31)),
            facet_values=describe_target(catalog, target, rng),
        )
        for target, sketch in (sketches * USERS_PER_SKETCH)[:limit]
    ]
