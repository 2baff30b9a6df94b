"""Recall of a garment's color variants among its nearest neighbors, on Luma's on-model images.

The similarity functions do not receive the variant groups.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common.catalogs import load_image_features
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.similarity import compute_design_similarity, compute_distances
from shopsearch.core.index.snapshot import Document, Segment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    paths = sorted((parser.parse_args().data / "luma" / "images").rglob("*_main*.jpg"))
    documents = [
        Document(path.name, path.name, "", image_features=[features])
        for path, features in zip(paths, load_image_features(paths), strict=True)
    ]
    catalog = Catalog(Segment.build(documents, ""))
    candidates = catalog.get_candidates([catalog.get_row(d.id) or 0 for d in documents])
    garment_ids = np.array([path.name.partition("-")[0] for path in paths])
    is_variant = (garment_ids[:, None] == garment_ids) & ~np.eye(len(paths), dtype=bool)
    distances_by_method = {
        "more like this": -compute_design_similarity(candidates, candidates),
        "picks": compute_distances(candidates, candidates),
        "plain embedding": -candidates.embeddings @ candidates.embeddings.T,
    }
    print(f"{len(paths)} images. Recall of a garment's color variants among its k nearest:")
    for method, distances in distances_by_method.items():
        np.fill_diagonal(distances, np.inf)
        ranks = distances.argsort(axis=1).argsort(axis=1)[is_variant]
        print(f"{method:16}", *(f"{k}: {(ranks < k).mean():.1%}" for k in (2, 5, 10, 24)))


if __name__ == "__main__":
    main()
