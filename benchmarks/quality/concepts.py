"""Concept learning on Zappos: random sampling against uncertainty sampling, dense or sparse.

python -m benchmarks.quality.concepts DATA

Every value of closure, material and toe style that 3% to 50% of shoes have is a concept. Two
thirds of the variant groups form the query pool; average precision is measured on the rest.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.common.catalogs import load_zappos_catalog, read_rows
from shopsearch.core.arrays import Array
from shopsearch.core.attributes import vocabulary
from shopsearch.core.attributes.binary_codes import Codebook
from shopsearch.core.attributes.classifier import Hyperplane, LabeledEmbeddings, fit_concept
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.attributes.sparse import SparseClassifier, find_nearest_to_hyperplane
from shopsearch.core.attributes.zero_shot import ZeroShotAttributeBuilder
from shopsearch.core.encoder import get_encoder

FIELDS = ("closure", "material", "toe_style")
LABEL_COUNTS = (25, 50, 100, 200, 400, 800)
MAX_ACTIVE_LABELS = 200
REFIT_INTERVAL = 5
SEED_COUNT = 2

METHODS = ("Random", "Dense scan", "Partial scores")


@dataclass(frozen=True)
class ConceptTask:
    basis: PcaBasis
    codebook: Codebook
    embeddings: Array
    packed_codes: Array
    initial_direction: Array
    labels: Array

    def fit_hyperplane(self, rows: Array) -> Hyperplane:
        examples = LabeledEmbeddings(self.embeddings[rows], self.labels[rows], np.ones(len(rows)))
        return fit_concept(self.basis, self.initial_direction, examples)

    def rank_by_uncertainty(self, method: str, hyperplane: Hyperplane, is_eligible: Array) -> Array:
        if method == "Dense scan":
            margins = np.abs(hyperplane.compute_scores(self.embeddings))
            return np.where(is_eligible, margins, np.inf).argsort()
        classifier = SparseClassifier.from_hyperplane(hyperplane, self.basis, self.codebook)
        scores = classifier.scan(self.packed_codes, len(is_eligible))
        return find_nearest_to_hyperplane(
            scores, is_eligible, lambda rows: hyperplane.compute_scores(self.embeddings[rows])
        )

    def compute_learning_curve(self, method: str, pool_mask: Array, order: Array) -> list[float]:
        """Return the average precision at each of `LABEL_COUNTS`."""
        queried, is_eligible, curve = order[:0], pool_mask.copy(), []
        for label_count in LABEL_COUNTS:
            if method == "Random":
                queried = order[:label_count]
            elif label_count > MAX_ACTIVE_LABELS:
                break
            while len(queried) < label_count:
                hyperplane = self.fit_hyperplane(queried)
                batch = self.rank_by_uncertainty(method, hyperplane, is_eligible)[:REFIT_INTERVAL]
                queried, is_eligible[batch] = np.append(queried, batch), False
            scores = self.fit_hyperplane(queried).compute_scores(self.embeddings[~pool_mask])
            curve.append(average_precision_score(self.labels[~pool_mask], scores))
        return curve


def main(data_directory: Path) -> None:
    catalog = load_zappos_catalog(data_directory)
    rows = read_rows(data_directory / "zappos" / "products.csv")
    builder = ZeroShotAttributeBuilder.from_catalog(get_encoder(catalog.encoder_id), catalog)
    basis = PcaBasis.fit(builder.embeddings)
    codebook = Codebook.fit(basis)
    group_ids = np.unique([row["item_group_id"] for row in rows], return_inverse=True)[1]
    candidates = catalog.get_candidates(np.array([catalog.get_row(row["id"]) for row in rows]))
    curves: dict[str, list[list[float]]] = {method: [] for method in METHODS}
    for field in FIELDS:
        has_value = np.array([bool(row[field]) for row in rows])
        value_lists = [row[field].split(";") for row in rows if row[field]]
        embeddings = candidates.embeddings[has_value]
        packed_codes = codebook.encode_packed(embeddings.__getitem__, len(embeddings))
        for name, count in Counter(v for values in value_lists for v in values).most_common():
            if not 0.03 <= count / len(value_lists) <= 0.5:
                continue
            labels = np.array([name in values for values in value_lists])
            direction = builder.build_attribute(vocabulary.make_custom_adjective(name)).direction
            assert direction is not None
            task = ConceptTask(basis, codebook, embeddings, packed_codes, direction, labels)
            for seed in range(SEED_COUNT):
                rng = np.random.default_rng(seed)
                pool_mask = (rng.random(group_ids.max() + 1) < 2 / 3)[group_ids[has_value]]
                order = rng.permutation(np.flatnonzero(pool_mask))
                for method in METHODS:
                    curves[method].append(task.compute_learning_curve(method, pool_mask, order))
    heading = f"Mean AP, {len(curves['Random']) // SEED_COUNT} concepts"
    print(f"{heading:24}", *(f"{count:6}" for count in LABEL_COUNTS), "labels")
    for method, runs in curves.items():
        print(f"{method:24}", *(f"{value:6.3f}" for value in np.mean(runs, axis=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
