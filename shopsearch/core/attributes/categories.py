"""Zero-shot product categories, which determine the products that an attribute applies to."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from shopsearch.core.arrays import Array
from shopsearch.core.attributes import vocabulary


class CategoryAssignment:
    """Labels each of `embeddings`, (n, d), with the category of its nearest noun."""

    def __init__(self, encode_texts: Callable[[Sequence[str]], Array], embeddings: Array) -> None:
        self._embeddings, self._category_nouns = embeddings, vocabulary.get_category_nouns()
        pairs = [(name, noun) for name, nouns in self._category_nouns.items() for noun in nouns]
        similarities = embeddings @ encode_texts([f"a photo of a {noun}." for _, noun in pairs]).T
        self.labels, self._nouns = np.array(pairs)[similarities.argmax(axis=1)].T
        names, counts = np.unique(self.labels, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        self.fractions = {str(names[i]): counts[i] / len(embeddings) for i in order}

    def get_mask(self, categories: Collection[str]) -> Array:
        return np.isin(self.labels, list(categories))

    def get_noun(self, category: str) -> str:
        """Return the noun of over 60% of the products in `category`, else its most general noun."""
        nouns, counts = np.unique(self._nouns[self.labels == category], return_counts=True)
        if counts.max() > 0.6 * counts.sum():
            return str(nouns[counts.argmax()])
        return self._category_nouns[category][0]

    def fit_gate(self, categories: Collection[str]) -> tuple[Array | None, float]:
        """Fit a class-balanced ridge classifier for `categories`; None if there are no others."""
        from sklearn.linear_model import Ridge

        if (mask := self.get_mask(categories)).all():
            return None, 0.0
        weights = np.where(mask, 0.5 / mask.sum(), 0.5 / (~mask).sum())
        model = Ridge(1e-3).fit(self._embeddings, np.where(mask, 1, -1), weights)
        return model.coef_.astype(np.float32), float(model.intercept_)
