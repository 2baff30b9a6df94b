import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from shopsearch.core.attributes.binary_codes import Codebook
from shopsearch.core.attributes.classifier import Hyperplane, LabeledEmbeddings, fit_concept
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.attributes.sparse import (
    NONZERO_COUNT,
    SparseClassifier,
    find_nearest_to_hyperplane,
)
from shopsearch.core.serialization import to_stored_dict

INITIAL_DIRECTION = np.array([1, 1.5, *[0] * 28], np.float32)


@pytest.fixture(scope="module")
def dataset():
    embeddings = np.random.default_rng(0).normal(size=(17_003, 30)).astype(np.float32)
    basis = PcaBasis.fit(embeddings[:600])
    return embeddings, basis, Codebook.fit(basis)


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 8193, 17_003])
def test_packed_scan_equals_dense_scores(dataset, count):
    embeddings, basis, codebook = dataset
    embeddings, sparse = (
        embeddings[:count],
        SparseClassifier.from_hyperplane(Hyperplane(INITIAL_DIRECTION, -1), basis, codebook),
    )
    codes = codebook.encode_packed(embeddings.__getitem__, count)
    expected = (
        codebook.encode(embeddings)[:, sparse.bit_indices].sum(axis=2) @ sparse.weights
        + sparse.bias
    )
    assert np.array_equal(sparse.scan(codes, count), expected)
    assert len(np.unique(sparse.bit_indices)) == NONZERO_COUNT < len(codes) / 8


def test_sparse_classifier_agrees_with_hyperplane(dataset):
    embeddings, basis, codebook = dataset
    hyperplane, held_out = Hyperplane(INITIAL_DIRECTION, -1), embeddings[1000:3000]
    scores = SparseClassifier.from_hyperplane(hyperplane, basis, codebook).scan(
        codebook.encode_packed(held_out.__getitem__, 2000), 2000
    )
    assert ((scores > 0) == (hyperplane.compute_scores(held_out) > 0)).mean() > 0.88


def test_margin_sampling_beats_random_sampling(dataset):
    embeddings, basis, codebook = dataset
    embeddings, ground_truth = embeddings[:2000], embeddings[:2000, 0] > 1.4
    codes = codebook.encode_packed(embeddings.__getitem__, 2000)

    def fit_hyperplane(is_labeled):
        data = LabeledEmbeddings(
            embeddings[is_labeled], ground_truth[is_labeled], np.ones(len(ground_truth[is_labeled]))
        )
        return fit_concept(basis, INITIAL_DIRECTION, data)

    def select_queries(hyperplane):
        scores = SparseClassifier.from_hyperplane(hyperplane, basis, codebook).scan(codes, 2000)
        return find_nearest_to_hyperplane(
            scores, ~is_labeled, lambda rows: hyperplane.compute_scores(embeddings[rows])
        )[:4]

    is_labeled = np.zeros(2000, bool)
    for _ in range(15):
        is_labeled[select_queries(fit_hyperplane(is_labeled))] = True
    hyperplanes = (fit_hyperplane(is_labeled), fit_hyperplane(slice(60)))
    active_ap, random_ap = (
        average_precision_score(ground_truth, hyperplane.compute_scores(embeddings))
        for hyperplane in hyperplanes
    )
    assert active_ap > random_ap + 0.1


def test_only_eligible_indices_are_returned_sorted_by_exact_distance():
    scores, get_exact = (
        np.array([0, -3, 2, 32_000], np.int16),
        np.array([0, 0.1, -0.2, 9]).__getitem__,
    )
    assert list(find_nearest_to_hyperplane(scores, np.array([0, 1, 1, 1], bool), get_exact)) == [
        1,
        2,
        3,
    ]
    assert list(find_nearest_to_hyperplane(scores, np.zeros(4, bool), get_exact)) == []


def test_stored_keys_are_those_of_the_release(dataset):
    _, basis, codebook = dataset
    hyperplane = Hyperplane(INITIAL_DIRECTION, -1)
    classifier = SparseClassifier.from_hyperplane(hyperplane, basis, codebook)
    assert [list(to_stored_dict(model)) for model in (hyperplane, classifier, codebook)] == [
        ["direction", "offset"],
        ["used", "weights", "bias"],
        ["mean", "projection", "exemplars", "thresholds", "readout"],
    ]
