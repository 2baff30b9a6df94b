"""Agreement of the pick distance with people's votes on which of two shoes is closer to a third.

The shoes are split in halves: the scales are fitted on one and tested on the other. A free
embedding has no features, so it is fitted and tested on disjoint triplets of the test shoes. The
features use the projection of the example shop in SHOP_DATA, which must have Zappos indexed.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.common.catalogs import load_image_features
from benchmarks.quality.zappos_users import open_shop
from shopsearch.core.arrays import Array
from shopsearch.core.index.similarity import BLOCK_INDICATORS
from shopsearch.core.ranking.likelihoods.pick import DEFAULT_PICK_MODEL
from shopsearch.core.vision.features import deserialize_features

EMBEDDING_DIM, SPLIT_COUNT = 8, 4


def compute_margins(features: Array, votes: Array) -> Array:
    """Return d(head, b) - d(head, a). `votes` has the columns head, a, b, votes_a and votes_b."""
    distances = np.sqrt(np.square(features[:, None] - features).sum(axis=2) + 1e-9)
    return np.asarray(distances[votes[:, 0], votes[:, 2]] - distances[votes[:, 0], votes[:, 1]])


def compute_agreement(features: Array, votes: Array) -> float:
    agreeing = np.where(compute_margins(features, votes) > 0, votes[:, 3], votes[:, 4])
    return float(agreeing.sum() / votes[:, 3:].sum())


def fit_parameters(
    transform: Callable[[Array], Array], initial: Array, votes: Array, l2_penalty: float = 0
) -> Array:
    """Return the parameters of `transform`, followed by the lapse rate."""

    def compute_loss(parameters: Array) -> float:
        margins, lapse_rate = compute_margins(transform(parameters[:-1]), votes), parameters[-1]
        probabilities = lapse_rate / 2 + (1 - lapse_rate) * expit(margins)
        total = votes[:, 3] @ np.log(probabilities) + votes[:, 4] @ np.log1p(-probabilities)
        return float((l2_penalty * np.square(parameters).sum() - total) / votes[:, 3:].sum())

    bounds = [(None, None)] * len(initial) + [(0.01, 0.4)]
    options = {"maxiter": 60, "maxfun": 10**6}
    result = minimize(compute_loss, np.append(initial, 0.08), bounds=bounds, options=options)
    return np.asarray(result.x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    votes = np.loadtxt(data / "shoe-triplets/votes.csv", int, delimiter=",", skiprows=1)
    shoe_ids = np.unique(votes[:, :3])
    votes[:, :3] = shoe_ids.searchsorted(votes[:, :3])
    paths = [data / f"shoe-triplets/images/{shoe_id}.jpg" for shoe_id in shoe_ids]
    images = deserialize_features(load_image_features(paths))
    features = open_shop().catalog.projection.compute_similarity_features(images)

    def scale_features(scales: Array) -> Array:
        return np.asarray(features * (BLOCK_INDICATORS @ scales))

    def reshape_embedding(values: Array) -> Array:
        embedding = np.zeros((len(shoe_ids), EMBEDDING_DIM))
        embedding[~is_train_shoe] = values.reshape(-1, EMBEDDING_DIM)
        return embedding

    rows = []
    for split in range(SPLIT_COUNT):
        rng = np.random.default_rng(split // 2)
        is_train_shoe = rng.permutation(len(shoe_ids)) % 2 == split % 2
        train, test = (
            votes[mask[votes[:, :3]].all(axis=1)] for mask in (is_train_shoe, ~is_train_shoe)
        )
        is_scored = rng.random(len(test)) < 0.3
        scales = fit_parameters(scale_features, np.full(5, 4.0), train)[:-1]
        initial = 5 * features[~is_train_shoe, :EMBEDDING_DIM].astype(float).ravel()
        embedding = fit_parameters(reshape_embedding, initial, test[~is_scored], 0.1)[:-1]
        candidates = (
            images.embeddings,
            features,
            scale_features(scales),
            reshape_embedding(embedding),
        )
        rows.append([compute_agreement(candidate, test[is_scored]) for candidate in candidates])
    names = "The encoder's embedding", "Unscaled features", "Fitted scales", "A free embedding"
    for name, agreement in zip(names, np.mean(rows, axis=0), strict=True):
        print(f"{name}: {agreement:.1%}")
    parameters = fit_parameters(scale_features, np.full(5, 4.0), votes)
    print(f"Scales and lapse rate on all votes: {np.abs(parameters).round(3)}")
    print(f"The default: {DEFAULT_PICK_MODEL.block_scales[0]}, {DEFAULT_PICK_MODEL.lapse_rate}")


if __name__ == "__main__":
    main()
