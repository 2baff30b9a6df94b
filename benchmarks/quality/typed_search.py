"""Rank Home Depot's titles for its customers' queries, beside bm25s and tantivy.

    python -m benchmarks.quality.typed_search DIRECTORY [--split test]

DIRECTORY has products.csv (id, title) and labels.csv (query, product, relevance, split). Gain is
relevance - 1, and an unjudged product has none. There are no images, so only keywords are scored.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import bm25s
import numpy as np
import tantivy
from Stemmer import Stemmer

from shopsearch.core.index.catalog import Catalog
from shopsearch.core.index.filtered_set import filter_products
from shopsearch.core.index.snapshot import Document, Segment
from shopsearch.core.ranking.belief import Belief
from shopsearch.core.ranking.likelihoods import TextEvidence
from shopsearch.core.ranking.results import get_ranked_ids
from shopsearch.core.text.spelling import correct_spelling
from shopsearch.core.tokenizer import tokenize

Search = Callable[[str], Sequence[str]]
CUTOFF = 10


def build_shopsearch(titles: Mapping[str, str]) -> Search:
    documents = (Document(id, id, title) for id, title in titles.items())
    filtered_set = filter_products(Catalog(Segment.build(documents, "none")))

    def search(query: str) -> list[str]:
        evidence = TextEvidence(correct_spelling(query, filtered_set)[0])
        return get_ranked_ids(Belief(filtered_set, [evidence]), 0, CUTOFF)

    return search


def build_bm25s(titles: Mapping[str, str]) -> Search:
    options = {"stopwords": "en", "stemmer": Stemmer("english"), "show_progress": False}
    ids, retriever = list(titles), bm25s.BM25()
    retriever.index(bm25s.tokenize(list(titles.values()), **options), show_progress=False)

    def search(query: str) -> list[str]:
        tokens = bm25s.tokenize([query], **options)
        return [ids[i] for i in retriever.retrieve(tokens, k=CUTOFF, show_progress=False)[0][0]]

    return search


def build_tantivy(titles: Mapping[str, str]) -> Search:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("id", stored=True, tokenizer_name="raw")
    builder.add_text_field("title", tokenizer_name="en_stem")
    index = tantivy.Index(builder.build())
    writer = index.writer(num_threads=1)
    for id, title in titles.items():
        writer.add_document(tantivy.Document(id=id, title=title))
    writer.commit()
    index.reload()
    searcher = index.searcher()

    def search(query: str) -> list[str]:
        hits = searcher.search(index.parse_query(" ".join(tokenize(query)), ["title"]), CUTOFF).hits
        return [searcher.doc(address)["id"][0] for _, address in hits]

    return search


def compute_ndcg(ranked_ids: Sequence[str], gains: Mapping[str, float]) -> float:
    def compute_dcg(values: Sequence[float]) -> float:
        return float(np.sum(values / np.log2(np.arange(len(values)) + 2)))

    ideal = compute_dcg(sorted(gains.values(), reverse=True)[:CUTOFF])
    return compute_dcg([gains.get(id, 0) for id in ranked_ids]) / ideal if ideal else 0


def load_data(directory: Path, split: str) -> tuple[dict[str, str], dict[str, dict[str, float]]]:
    """Return the titles by product ID, and the gains by query and product ID."""
    gains: dict[str, dict[str, float]] = defaultdict(dict)
    with (directory / "labels.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                gains[row["query"]][row["product"]] = float(row["relevance"]) - 1
    with (directory / "products.csv").open(newline="") as file:
        return {row["id"]: row["title"] for row in csv.DictReader(file)}, gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--split", default="test", choices=["tune", "test"])
    arguments = parser.parse_args()
    titles, gains = load_data(arguments.directory, arguments.split)
    print(f"{len(titles):,} products, {len(gains):,} queries")
    engines = {
        "shopsearch": build_shopsearch,
        f"bm25s {version('bm25s')}": build_bm25s,
        f"tantivy {version('tantivy')}": build_tantivy,
    }
    for name, build in engines.items():
        search, start = build(titles), time.process_time()
        scores = [compute_ndcg(search(query), gains[query]) for query in gains]
        milliseconds = 1000 * (time.process_time() - start) / len(gains)
        error = np.std(scores) / np.sqrt(len(scores))
        print(
            f"{name:16} nDCG@10 {np.mean(scores):.3f} ± {error:.3f}, {milliseconds:.1f} ms of CPU"
        )


if __name__ == "__main__":
    main()
