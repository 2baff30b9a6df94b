"""Classify a product's image into the basic color names.

The pixel histogram also counts a model's skin and other garments. The encoder's similarity to each
name tells which of those colors is the product's.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from shopsearch.core.arrays import Array, softmax
from shopsearch.core.encoder import Encoder

# The CSS color of each name's swatch.
BASIC_COLORS = {
    "black": "#1c1c1e",
    "white": "#ffffff",
    "gray": "#8e9299",
    "beige": "#ddc4a3",
    "brown": "#7a4a2b",
    "red": "#cf242c",
    "pink": "#f092b0",
    "orange": "#ee7a28",
    "yellow": "#f4c530",
    "green": "#2f8a56",
    "blue": "#306ac8",
    "purple": "#7644a4",
}
# The names of each bin of `get_palette()`: the grays, then one line per hue with its dark, muted,
# pale and vivid tone. A bin with several names is split equally between them.
_BIN_NAMES = """
    black black black/gray gray gray gray gray/white white
    red/brown red/brown/pink pink red
    brown brown beige/pink orange/brown/red
    brown brown/beige beige orange/brown
    brown/green beige/green beige/yellow yellow
    green green green green
    green green green green
    green/blue green/blue green/blue green/blue
    blue blue blue blue
    blue blue blue blue
    purple purple purple purple
    purple purple pink pink/purple
    red/purple red/pink pink red/pink
"""
_PIXEL_WEIGHT, _EMBEDDING_WEIGHT = 2.0, 80.0  # chosen on garments worn by models
_BACKGROUND_QUANTILE = 0.35


@dataclass(frozen=True, eq=False)
class ColorClassifier:
    background: Array  # the pixel fraction per histogram bin that most images share
    directions: Array  # (colors, d) from `encode_color_names`; zero if not encoded yet

    @classmethod
    def fit(cls, histograms: Array, directions: Array) -> "ColorClassifier":
        background = np.quantile(np.square(histograms), _BACKGROUND_QUANTILE, axis=0)
        return cls(background.astype(np.float32), directions.astype(np.float32))

    @property
    def version(self) -> bytes:
        return self.background.tobytes() + self.directions.tobytes()

    def predict_probabilities(self, histograms: Array, centered_embeddings: Array) -> Array:
        """Return (n, colors): the probability that each of BASIC_COLORS is the main color."""
        fractions = np.maximum(np.square(histograms) - self.background, 0) @ _get_bin_weights()
        cosines = centered_embeddings @ self.directions.T
        return softmax(_PIXEL_WEIGHT * np.log(fractions + 1e-3) + _EMBEDDING_WEIGHT * cosines)


def encode_color_names(encoder: Encoder) -> Array:
    """Return the text embeddings of BASIC_COLORS, centered on their mean: (colors, d)."""
    texts = [template.format(name) for name in BASIC_COLORS for template in ("a {} product", "{}")]
    embeddings = encoder.encode_texts(texts).reshape(len(BASIC_COLORS), 2, -1).mean(axis=1)
    return np.asarray(embeddings - embeddings.mean(axis=0))


@cache
def _get_bin_weights() -> Array:
    bins = [names.split("/") for names in _BIN_NAMES.split()]
    weights = [[names.count(name) / len(names) for name in BASIC_COLORS] for names in bins]
    return np.array(weights, np.float32)
