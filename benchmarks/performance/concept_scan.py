"""Uncertainty sampling among a million products: partial scores against a dense float scan.

python -m benchmarks.performance.concept_scan DATA [PRODUCTS]

The products are the 6,000 shoes repeated; neither scan's speed depends on the values. The dense
scan needs 3 GB. Both run on one thread.
"""

import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common.catalogs import load_zappos_catalog
from shopsearch.core.attributes.binary_codes import Codebook
from shopsearch.core.attributes.classifier import Hyperplane
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.attributes.sparse import SparseClassifier, find_nearest_to_hyperplane


def measure_warm_ms(function: Callable[[], object]) -> float:
    function()
    return 1000 * float(np.median(timeit.repeat(function, number=1, repeat=11)))


def main(data_directory: Path, product_count: int = 1_000_000) -> None:
    catalog = load_zappos_catalog(data_directory)
    basis = PcaBasis.fit(catalog.reference_sample.embeddings)
    codebook = Codebook.fit(basis)
    source = catalog.all_candidates.embeddings
    embeddings = np.resize(source, (product_count, source.shape[1]))
    codes = codebook.encode_packed(source.__getitem__, len(source))
    codes = np.tile(codes, product_count // len(source) + 1)[:, : -(-product_count // 16)]
    codes = np.ascontiguousarray(codes)
    direction = basis.axes[:, 0].astype(np.float32)
    hyperplane = Hyperplane(direction, float(-basis.mean @ direction))
    classifier = SparseClassifier.from_hyperplane(hyperplane, basis, codebook)
    is_eligible = np.ones(product_count, bool)

    def select_product() -> object:
        scores = classifier.scan(codes, product_count)
        return find_nearest_to_hyperplane(
            scores, is_eligible, lambda rows: hyperplane.compute_scores(embeddings[rows])
        )[0]

    with threadpool_limits(1):
        dense_ms = measure_warm_ms(lambda: np.abs(hyperplane.compute_scores(embeddings)).argmin())
        sparse_ms = measure_warm_ms(select_product)
    print(f"Dense floats    {dense_ms:7.1f} ms  {embeddings.nbytes / 1e6:5.0f} MB")
    print(f"Partial scores  {sparse_ms:7.1f} ms  {codes.nbytes / 1e6:5.0f} MB")
    print(f"{dense_ms / sparse_ms:.1f} times faster among {product_count:,} products")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:3]))
