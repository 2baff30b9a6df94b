"""Label aggregation accuracy: against crowd-kit's Dawid-Skene, and with annotator routing.

python -m benchmarks.quality.label_aggregation DATA        (requires crowd-kit)

With routing, items arrive in random order, and an item's recorded voters are its available
annotators. Routing uses only the votes acquired so far, and the budget is half of all votes.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common.catalogs import read_rows
from shopsearch.core.arrays import Array, softmax
from shopsearch.core.attributes.dawid_skene import Votes, fit_dawid_skene
from shopsearch.core.attributes.routing import CONFIDENCE_LEVELS, select_annotator

SEED_COUNT = 10
FITS_PER_PASS = 40  # The annotation page refits after every answer.


def load_votes(directory: Path) -> tuple[Votes, Array]:
    labels = {row["question"]: int(row["truth"]) for row in read_rows(directory / "truth.csv")}
    rows = read_rows(directory / "answer.csv")
    names, items = np.unique([row["question"] for row in rows], return_inverse=True)
    workers, annotators = np.unique([row["worker"] for row in rows], return_inverse=True)
    answers = np.array([int(row["answer"]) for row in rows])
    votes = Votes(items, annotators, answers, (len(names), len(workers), 2))
    return votes, np.array([labels[name] for name in names])


def acquire_votes(votes: Votes, budget: int, rng: np.random.Generator) -> Votes:
    def get_acquired_votes() -> Votes:
        rows = np.array(acquired_rows, int)
        return Votes(votes.items[rows], votes.annotators[rows], votes.answers[rows], votes.shape)

    def query_annotators(item: int, confidence: float, max_votes: int) -> None:
        while available_rows[item] and len(acquired_rows) < max_votes:
            rows = rows_by_item[item]
            likelihoods = model.confusion_matrices[votes.annotators[rows], :, votes.answers[rows]]
            posterior = softmax(np.log(likelihoods).sum(axis=0) + np.log(model.class_priors))
            annotators = list(available_rows[item])
            annotator = select_annotator(model, posterior if rows else None, annotators, confidence)
            if annotator is None:
                return
            rows.append(available_rows[item].pop(annotator))
            acquired_rows.append(rows[-1])
            if len(rows) > 1:
                model.overlap_counts[votes.annotators[rows if len(rows) == 2 else rows[-1:]]] += 1

    item_count = votes.shape[0]
    available_rows: list[dict[int, int]] = [{} for _ in range(item_count)]  # by annotator
    for row in rng.permutation(len(votes.items)):
        available_rows[votes.items[row]][int(votes.annotators[row])] = row
    acquired_rows: list[int] = []
    rows_by_item: list[list[int]] = [[] for _ in range(item_count)]
    order = rng.permutation(item_count)
    for step, (confidence, item) in enumerate(product(CONFIDENCE_LEVELS, order)):
        if len(acquired_rows) == budget:
            break
        if step % max(1, item_count // FITS_PER_PASS) == 0:
            model = fit_dawid_skene(get_acquired_votes())
        # One vote is reserved for each item that has none yet.
        query_annotators(item, confidence, budget - max(0, item_count - step - 1))
    return get_acquired_votes()


def score_majority_vote(votes: Votes, labels: Array) -> float:
    """A tie scores 0.5."""
    margins = np.bincount(votes.items, 2 * votes.answers - 1)
    return float((1 + np.sign(margins) * (2 * labels - 1)).mean() / 2)


def score_crowd_kit(votes: Votes, labels: Array) -> float:
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    table = pd.DataFrame({"task": votes.items, "worker": votes.annotators, "label": votes.answers})
    return float((DawidSkene().fit_predict(table).sort_index().to_numpy() == labels).mean())


def score_shopsearch(votes: Votes, labels: Array) -> float:
    return float((fit_dawid_skene(votes).posterior.argmax(axis=1) == labels).mean())


def main(data_directory: Path) -> None:
    scorers = {
        "majority": score_majority_vote,
        "crowd-kit": score_crowd_kit,
        "shopsearch": score_shopsearch,
    }
    for name in ("duck", "product"):
        votes, labels = load_votes(data_directory / "crowd" / name)
        vote_count = len(votes.items)
        print(f"{name}: {len(labels):,} items, {vote_count:,} votes")
        for method, scorer in scorers.items():
            print(f"  {method:10} all votes    {scorer(votes, labels):.2%}")
        rngs = map(np.random.default_rng, range(SEED_COUNT))
        runs = [acquire_votes(votes, vote_count // 2, rng) for rng in rngs]
        accuracies = [score_shopsearch(run, labels) for run in runs]
        fraction = np.mean([len(run.items) for run in runs]) / vote_count
        extremes = f"{min(accuracies):.2%} to {max(accuracies):.2%} over {SEED_COUNT} seeds"
        print(f"  shopsearch {fraction:.0%} of votes {np.mean(accuracies):.2%} ({extremes})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
