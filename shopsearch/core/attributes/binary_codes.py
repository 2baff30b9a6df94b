"""Binary product codes: the outputs of `BIT_COUNT` exemplar classifiers (Wu, 2018).

Bit j is set for the fifth of the catalog that is most similar to exemplar j. Codes are packed by
bit, 16 products to a word, so that a sparse model reads only the bits with nonzero weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Self

import numpy as np

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.attributes.pca import PcaBasis
from shopsearch.core.index.snapshot import Segment
from shopsearch.core.kernels import lazy_jit

# Chosen on Zappos product types, genders and brands, which no benchmark reports on.
BIT_COUNT, _BIT_DENSITY = 2048, 0.2
_L2_PENALTY, _WHITENING_EXPONENT = 0.1, 0.25
GROUP_SIZE = 15  # bits that share a weight; the maximum of a 4-bit counter
_CHUNK_SIZE = 8192
_BLOCK_WORDS = 1024  # so that a block's sums fit in the CPU cache
_ALL_BITS = slice(None)


@dataclass(frozen=True, eq=False)
class Codebook:
    mean: Annotated[Array, "mean"]  # (d,)
    projection: Annotated[Array, "projection"]  # (d, k)
    exemplars: Annotated[Array, "exemplars"]  # (bits, k)
    thresholds: Annotated[Array, "thresholds"]  # (bits,)
    readout: Annotated[Array, "readout"]  # (bits, d) ridge weights from a code to its embedding

    @classmethod
    def fit(cls, basis: PcaBasis) -> Self:
        from sklearn.linear_model import ridge_regression

        projection = (basis.axes / basis.variances**_WHITENING_EXPONENT).astype(np.float32)
        points, rng = l2_normalize(basis.sample @ projection), np.random.default_rng(0)
        exemplars = points[np.resize(rng.permutation(len(points)), BIT_COUNT)]
        # With fewer than BIT_COUNT products, each repeated exemplar is mixed with another product.
        repeats = exemplars[len(points) :]
        repeats[:] = l2_normalize(repeats + points[rng.integers(len(points), size=len(repeats))])
        similarities = points @ exemplars.T
        thresholds = np.quantile(similarities, 1 - _BIT_DENSITY, axis=0).astype(np.float32)
        bits = (similarities > thresholds) - np.float32(_BIT_DENSITY)
        readout = ridge_regression(bits, basis.sample, _L2_PENALTY * len(bits)).T
        return cls(basis.mean, projection, exemplars, thresholds, readout.astype(np.float32))

    @cached_property
    def version(self) -> str:
        return sha256(self.thresholds.tobytes()).hexdigest()[:16]

    def encode(self, embeddings: Array, bit_indices: Array | slice = _ALL_BITS) -> Array:
        """Return (n, bits) bool."""
        points = l2_normalize((embeddings - self.mean) @ self.projection)
        return points @ self.exemplars[bit_indices].T > self.thresholds[bit_indices]

    def encode_packed(self, get_embeddings: Callable[[slice], Array], count: int) -> Array:
        """Encode `count` products in chunks, and return (bits, words) uint16."""
        packed = np.zeros((len(self.thresholds), -(-count // 16) * 2), np.uint8)
        for start in range(0, count, _CHUNK_SIZE):
            bits = self.encode(get_embeddings(slice(start, start + _CHUNK_SIZE)))
            chunk = np.packbits(np.ascontiguousarray(bits.T), axis=1, bitorder="little")
            packed[:, start // 8 : start // 8 + chunk.shape[1]] = chunk
        return packed.view("<u2")

    def get_packed_codes(self, segment: Segment) -> Array:
        """Return the packed codes of the segment's rows, which are cached on disk."""
        return segment.get_derived_array(
            f"descriptors-{self.version}",
            lambda: self.encode_packed(segment.get_embeddings, segment.row_count),
        )


@lazy_jit(nogil=True)
def compute_partial_scores(codes: Array, bit_indices: Array, weights: Array, bias: int) -> Array:
    """Return (16 * words,) int16 scores. The bits in `bit_indices[i]` share `weights[i]`.

    Set bits are summed in 4-bit counters, so that one addition updates four products.
    """
    word_count = codes.shape[1]
    scores = np.empty((word_count, 16), np.int16)
    sums, counts = np.empty((16, _BLOCK_WORDS), np.int16), np.empty((4, _BLOCK_WORDS), np.uint16)
    for start in range(0, word_count, _BLOCK_WORDS):
        length = min(_BLOCK_WORDS, word_count - start)
        sums[:] = bias
        for group, weight in enumerate(weights):
            counts[:] = 0
            first, second, third, fourth = counts[0], counts[1], counts[2], counts[3]
            for bit_index in bit_indices[group]:
                words = codes[bit_index, start : start + length]
                for j in range(length):
                    word = words[j]
                    first[j] += word & 0x1111
                    second[j] += (word >> 1) & 0x1111
                    third[j] += (word >> 2) & 0x1111
                    fourth[j] += (word >> 3) & 0x1111
            for lane in range(16):
                lane_sums, counters, shift = sums[lane], counts[lane & 3], np.uint16(lane & 12)
                for j in range(length):
                    lane_sums[j] += weight * np.int16((counters[j] >> shift) & 15)
        for j in range(length):  # A slice assignment takes four times as long to compile.
            for lane in range(16):
                scores[start + j, lane] = sums[lane, j]
    return scores.ravel()
