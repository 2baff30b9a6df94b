"""Pairwise attribute accuracy on UT Zappos50K: zero-shot, supervised, and with active learning.

python -m benchmarks.quality.attributes DATA
"""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common.catalogs import load_zappos_catalog, read_rows
from shopsearch.core.arrays import Array
from shopsearch.core.attributes import vocabulary
from shopsearch.core.attributes.active_learning import VALIDATION_INTERVAL, compute_pair_utilities
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.attributes.ranker import LabeledPairs, fit_ranker
from shopsearch.core.attributes.zero_shot import ZeroShotAttributeBuilder
from shopsearch.core.encoder import get_encoder
from shopsearch.core.index.catalog import Catalog

ATTRIBUTES = ("open", "pointy", "sporty", "comfortable")
SPLIT_COUNT = 10
REFIT_INTERVAL = 5


@dataclass(frozen=True)
class PairDataset:
    pairs: LabeledPairs
    is_fine_grained: Array  # (n,) bool
    test_masks: Array  # (SPLIT_COUNT, n) bool


def build_dataset(catalog: Catalog, rows: list[dict[str, str]]) -> PairDataset:
    first, second = (
        catalog.get_candidates(np.array([catalog.get_row(row[column]) for row in rows])).embeddings
        for column in ("first", "second")
    )
    answers = np.array([{"more": 1, "equal": 0, "less": -1}[row["answer"]] for row in rows])
    splits = [row["test_in_splits"].split(";") for row in rows]
    test_masks = np.array([[str(n) in names for names in splits] for n in range(SPLIT_COUNT)])
    pairs = LabeledPairs(first - second, answers, np.ones(len(rows)))
    return PairDataset(pairs, np.array([row["set"] == "fine" for row in rows]), test_masks)


def compute_accuracy(direction: Array, pairs: LabeledPairs) -> float:
    return float((np.sign(pairs.differences @ direction) == pairs.answers).mean())


def run_active_learning(
    basis: PcaBasis, prior: Array, pool: LabeledPairs, label_count: int, rng: np.random.Generator
) -> Array:
    """Query `pool` as the annotation page does, including its random validation pairs."""
    direction, queried = prior, np.zeros(0, int)
    while len(queried) < label_count:
        utilities = rng.random(len(pool))
        if len(queried) % VALIDATION_INTERVAL:
            differences = pool.differences
            utilities = compute_pair_utilities(basis, direction, differences[queried], differences)
        utilities[queried] = -1
        queried = np.append(queried, utilities.argmax())
        if len(queried) % REFIT_INTERVAL == 0:
            direction = fit_ranker(basis, prior, pool[queried])
    return direction


def evaluate_methods(
    basis: PcaBasis, word_direction: Array, prior: Array, dataset: PairDataset
) -> dict[str, Array]:
    """Return each method's accuracy on each split."""
    rng, pairs, is_fine = np.random.default_rng(0), dataset.pairs, dataset.is_fine_grained
    fit_direction, splits = partial(fit_ranker, basis, prior), []
    for split, test_mask in enumerate(dataset.test_masks):
        test_pairs, pool = pairs[test_mask], pairs[~test_mask & ~is_fine]
        shuffled_pairs = pool[rng.permutation(len(pool))]
        untied_pairs = shuffled_pairs[shuffled_pairs.answers != 0]
        directions = {
            "The adjective alone": word_direction,
            "The built-in vocabulary": prior,
            "100 random pairs": fit_direction(shuffled_pairs[:100]),
            "400 random pairs": fit_direction(shuffled_pairs[:400]),
            "100 selected pairs": run_active_learning(basis, prior, pool, 100, rng),
            "400 random, no ties": fit_direction(untied_pairs[:400]),
            "100 selected, no ties": run_active_learning(basis, prior, untied_pairs, 100, rng),
            "All training pairs": fit_direction(pool),
        }
        scores = {name: compute_accuracy(vector, test_pairs) for name, vector in directions.items()}
        fold_mask = is_fine & (np.arange(len(is_fine)) % SPLIT_COUNT == split)
        fine_accuracy = compute_accuracy(fit_direction(pairs[~fold_mask]), pairs[fold_mask])
        splits.append(scores | {"Fine pairs, 10 folds": fine_accuracy})
    return {name: np.array([scores[name] for scores in splits]) for name in splits[0]}


def main(data_directory: Path) -> None:
    catalog = load_zappos_catalog(data_directory)
    builder = ZeroShotAttributeBuilder.from_catalog(get_encoder(catalog.encoder_id), catalog)
    basis = PcaBasis.fit(builder.embeddings)
    rows = read_rows(data_directory / "zappos" / "pairs.csv")
    results = []
    for key in ATTRIBUTES:
        word_direction = builder.build_attribute(vocabulary.make_custom_adjective(key)).direction
        prior = builder.build_attribute(vocabulary.get_adjective(key)).direction
        assert word_direction is not None
        assert prior is not None
        dataset = build_dataset(catalog, [row for row in rows if row["attribute"] == key])
        results.append(evaluate_methods(basis, word_direction, prior, dataset))
    print(f"{'Pairwise accuracy, %':26}", *(f"{key:>11}" for key in ATTRIBUTES), "   mean ± s.e.")
    for name in results[0]:
        table = 100 * np.array([result[name] for result in results])
        standard_error = table.mean(axis=0).std(ddof=1) / np.sqrt(SPLIT_COUNT)
        cells = (f"{value:11.1f}" for value in table.mean(axis=1))
        print(f"{name:26}", *cells, f"{table.mean():7.1f} ± {standard_error:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
