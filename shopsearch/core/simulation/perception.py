"""Implementations of `Perception`, which differ from the features that ranking uses."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.similarity import BLOCK_INDICATORS
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL

_NOISE_TABLE_SIZE = 4099  # prime, so that rows with equal noise are otherwise unrelated
_PICK_TEMPERATURE = 0.13  # converts distances in nats to the scale of `UserModel.pick_noise`


class NoisyPerception:
    """The catalog's features under a random attention mode, plus fixed noise for each product."""

    def __init__(
        self,
        catalog: Catalog,
        rng: np.random.Generator,
        noise_scale: float = 0.5,
        block_scales: Sequence[float] = (),
    ):
        self._catalog, self._noise_scale = catalog, noise_scale
        self.attribute_keys = list(catalog.attributes)
        features = catalog.baseline_sample.similarity_features
        dim, attribute_count = features.shape[1], len(self.attribute_keys)
        model = DEFAULT_PICK_MODEL
        scales = block_scales or rng.choice(model.block_scales, p=model.attention_prior)
        self._weights = (
            BLOCK_INDICATORS @ scales * _PICK_TEMPERATURE * rng.lognormal(0, 0.3, (dim,))
        )
        self._stds = features.std(axis=0) * self._weights
        self._frequencies = rng.normal(0, 1.5, (dim, dim + attribute_count))
        self._phases = rng.uniform(0, 2 * np.pi, dim + attribute_count)
        self._row_noise = rng.standard_normal((_NOISE_TABLE_SIZE, len(self._phases)), np.float32)
        reliabilities = [attribute.reliability for attribute in catalog.attributes.values()]
        offsets = rng.normal(0, 0.05, attribute_count)
        self._correlations = np.clip(reliabilities + offsets, 0, 0.99)[:, None]

    def get_features(self, rows: Array) -> Array:
        features = self._catalog.get_candidates(rows).similarity_features
        noise = self._compute_noise(rows, features)[:, : features.shape[1]] * self._stds
        perceived = features * self._weights + self._noise_scale * noise
        return perceived / np.hypot(1, self._noise_scale)

    def get_attribute_values(self, rows: Array) -> Array:
        candidates, correlations = self._catalog.get_candidates(rows), self._correlations
        noise = self._compute_noise(rows, candidates.similarity_features)[:, len(self._weights) :].T
        return correlations * candidates.attribute_scores + np.sqrt(1 - correlations**2) * noise

    def _compute_noise(self, rows: Array, features: Array) -> Array:
        """Return unit-variance noise, half of which is correlated among similar products."""
        fourier_features = np.cos(features @ self._frequencies + self._phases)
        return fourier_features + self._row_noise[np.asarray(rows) % _NOISE_TABLE_SIZE] * 0.5**0.5


class CsvPerception:
    """Values from a CSV file with `id`, a column for each attribute, and `look_0`, `look_1`, ..."""

    def __init__(self, catalog: Catalog, path: Path) -> None:
        with path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file)
            columns, records = reader.fieldnames or [], list(reader)
        feature_keys = [name for name in columns if name.startswith("look_")]
        if "id" not in columns or not feature_keys:
            raise ValueError(f"{path.name} needs the columns id and look_0, look_1, ...")
        self.attribute_keys = [name for name in columns if name not in ("id", *feature_keys)]
        table = np.full((catalog.row_count, len(columns) - 1), np.nan, np.float32)
        for line_number, record in enumerate(records, 2):
            if (row := catalog.get_row(record["id"])) is not None:
                try:
                    table[row] = [float(record[key]) for key in feature_keys + self.attribute_keys]
                except (TypeError, ValueError) as error:
                    raise ValueError(f"{path.name}, line {line_number}: {error}") from error
        table, rows = (
            table[catalog.all_candidates.primary_image_rows],
            catalog.get_primary_image_rows(),
        )
        if len(missing := rows[np.isnan(table[rows, 0])]):
            raise ValueError(
                f"{path.name} lacks {len(missing)} of the shop's products, "
                f"such as {catalog.get_product_id(missing[0])}."
            )
        self._features, self._values = np.split(table, [len(feature_keys)], axis=1)

    def get_features(self, rows: Array) -> Array:
        return self._features[rows]

    def get_attribute_values(self, rows: Array) -> Array:
        return self._values[rows].T
