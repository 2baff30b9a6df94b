"""Measure the match sets of queries of a color and a type, such as "red sneakers".

    python -m benchmarks.quality.match_set ZAPPOS_DIRECTORY SNAPSHOT_DIRECTORY

The snapshot is that of a shop that has indexed the directory's products.csv. The queries are the
100 combinations with the most products; `product_type` and colors.csv say which those are.
"""

import argparse
import csv
from itertools import product
from pathlib import Path

import numpy as np

from shopsearch.core.encoder import DEFAULT_ENCODER, get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.ranking.likelihoods import TextEvidence
from shopsearch.core.vision.color_names import BASIC_COLORS, encode_color_names

QUERY_COUNT = 100
TYPE_PREFIXES = {
    "boots": "Boots",
    "sandals": "Sandals",
    "slippers": "Slippers",
    "ankle boots": "Boots > Ankle",
    "mid-calf boots": "Boots > Mid-Calf",
    "knee high boots": "Boots > Knee High",
    **{
        name: f"Shoes > {name.title()}"
        for name in ("sneakers", "heels", "flats", "loafers", "oxfords", "clogs", "boat shoes")
    },
}


def read_column(path: Path, name: str) -> dict[str, str]:
    with path.open(newline="") as file:
        return {row["id"]: row[name] for row in csv.DictReader(file)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zappos", type=Path)
    parser.add_argument("snapshot", type=Path)
    arguments = parser.parse_args()
    encoder = get_encoder(DEFAULT_ENCODER)
    catalog = Catalog(
        Segment.open(arguments.snapshot), color_directions=encode_color_names(encoder)
    )
    types = read_column(arguments.zappos / "products.csv", "product_type")
    colors = read_column(arguments.zappos / "colors.csv", "color")
    rows = [catalog.get_row(id) or 0 for id in types]
    relevant = {
        f"{color} {name}": np.array(
            [colors[id] == color and types[id].startswith(prefix) for id in types]
        )
        for color, (name, prefix) in product(BASIC_COLORS, TYPE_PREFIXES.items())
    }
    counts = []
    for query in sorted(relevant, key=lambda query: -relevant[query].sum())[:QUERY_COUNT]:
        mask = TextEvidence(query, encoder.encode_texts([query])[0]).get_match_mask(catalog)[rows]
        counts.append([(mask & relevant[query]).sum(), max(mask.sum(), 1), relevant[query].sum()])
    hits, *totals = np.array(counts).T
    for name, total in zip(("Precision", "Recall"), totals, strict=True):
        print(
            f"{name}: {(hits / total).mean():.1%} per query, {hits.sum() / total.sum():.1%} pooled"
        )


if __name__ == "__main__":
    main()
