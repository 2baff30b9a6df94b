"""Zero-shot attribute directions from text prompts.

A term's direction is the embedding of its prompts ("a very pointy shoe") minus the mean for neutral
adjectives. The encoder represents some terms poorly ("closed", "uncomfortable"). The correlation
between a term's prompt templates therefore weights the terms and estimates the reliability.
"""

from collections.abc import Collection, Sequence
from itertools import batched
from typing import Self

import numpy as np

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.attributes.categories import CategoryAssignment
from shopsearch.core.attributes.color_regression import compute_color_statistic, fit_color_direction
from shopsearch.core.attributes.vocabulary import Adjective, make_custom_adjective
from shopsearch.core.encoder import Encoder
from shopsearch.core.index.attribute import Attribute
from shopsearch.core.index.catalog import Catalog

_TEMPLATES = ("a photo of a {} {}.", "a very {} {}", "{} {}", "this {1} is {0}")
_NEUTRAL_TERMS = (
    *("new", "old", "big", "small", "simple", "elegant", "casual", "modern"),
    *("classic", "cheap", "soft", "heavy", "plain", "bright", "ordinary", "narrow"),
)
# Fitted on Zappos: the coarse pairs outside every official test split, and the heel height, boot
# height and gender fields.
_CONSISTENCY_KNOTS, _RELIABILITY_KNOTS = (0.65, 0.82, 0.9, 0.96), (0.1, 0.35, 0.6, 0.78)
_NEGATIVE_TERM_WEIGHT = 0.7
_SIGNAL_COMPONENT_COUNT = 5
_MIN_RELIABILITY, _DEFAULT_RELIABILITY, _MAX_RELIABILITY = 0.2, 0.5, 0.82
_MIN_SAMPLE_SIZE = 12  # for estimating variance and consistency
_MIN_RELATIVE_STRENGTH = 0.65  # Tuned manually on eight adjectives, on Zappos and Luma.


class ZeroShotAttributeBuilder:
    """Builds attributes for a catalog sample: `embeddings` (n, d), `color_histograms` (n, bins)."""

    def __init__(self, encoder: Encoder, embeddings: Array, color_histograms: Array | None = None):
        self.embeddings = np.asarray(embeddings, np.float32)
        self._encoder, self._color_histograms = encoder, color_histograms
        self._text_cache: dict[str, Array] = {}
        self._filter_cache: dict[tuple[str, ...], Array] = {}
        self.categories = CategoryAssignment(self._encode_texts, self.embeddings)

    @classmethod
    def from_catalog(cls, encoder: Encoder, catalog: Catalog) -> Self:
        sample, mask = catalog.reference_sample, catalog.reference_sample.has_image
        return cls(encoder, sample.embeddings[mask], sample.color_histograms[mask])

    def get_present_categories(self, names: Collection[str] | None) -> tuple[str, ...]:
        """Return those of `names` (all if empty) that occur in the sample, most frequent first."""
        return tuple(name for name in self.categories.fractions if not names or name in names)

    def get_applicable_categories(self, adjective: Adjective) -> tuple[str, ...]:
        """Return the declared categories or, if there are none, those in which the score varies."""
        if not (present := self.get_present_categories(adjective.categories)):
            return self.get_applicable_categories(make_custom_adjective(adjective.key))
        samples = {name: self.embeddings[self.categories.labels == name] for name in present}
        samples = {name: sample for name, sample in samples.items() if _has_variance(sample)}
        if adjective.categories is not None or len(samples) < 2:
            return present
        strengths = {}
        for name, sample in samples.items():
            [prompts] = self._encode_terms(adjective.positive_terms[:1], [name])
            std = (sample @ prompts.mean(axis=0)).std()
            strengths[name] = _estimate_reliability(sample, prompts) * std
        threshold = _MIN_RELATIVE_STRENGTH * max(strengths.values())
        applicable = tuple(name for name in strengths if strengths[name] >= threshold)
        return present if len(applicable) == len(strengths) else applicable

    def build_attribute(self, adjective: Adjective) -> Attribute:
        """An adjective whose categories are all absent is treated as a custom adjective."""
        if not self.get_present_categories(adjective.categories):
            adjective = make_custom_adjective(adjective.key)
        categories = self.get_applicable_categories(adjective)
        mask, positive_count = self.categories.get_mask(categories), len(adjective.positive_terms)
        sample = self.embeddings[mask]
        prompts = self._encode_terms(
            adjective.positive_terms + adjective.negative_terms, categories
        )
        prompts[positive_count:] *= -1
        weights = np.where(np.arange(len(prompts)) < positive_count, 1.0, _NEGATIVE_TERM_WEIGHT)
        gate, offset = self.categories.fit_gate(categories)
        if not _has_variance(sample):
            direction = l2_normalize(weights @ prompts.mean(axis=1))
            return Attribute(adjective.key, direction, None, _DEFAULT_RELIABILITY, gate, offset)

        reliabilities = np.array([_estimate_reliability(sample, term) for term in prompts])
        term_directions = prompts.mean(axis=1) @ self._get_wiener_filter(categories)
        weights *= reliabilities**2
        direction = (weights / (sample @ term_directions.T).std(axis=0)) @ term_directions
        # The correlation of a weighted sum with the ground truth, given that of each term.
        reliability = min(weights @ reliabilities / (sample @ direction).std(), _MAX_RELIABILITY)
        if adjective.color_statistic and self._color_histograms is not None:
            values = compute_color_statistic(
                adjective.color_statistic, self._color_histograms[mask]
            )
            if values.std() > 1:
                direction, reliability = fit_color_direction(sample, values, direction)
        reliability = float(max(reliability, _MIN_RELIABILITY))
        return Attribute(adjective.key, l2_normalize(direction), None, reliability, gate, offset)

    def _encode_terms(self, terms: Sequence[str], categories: Sequence[str]) -> Array:
        """Return prompt embeddings minus the mean for `_NEUTRAL_TERMS`: (terms, templates, d)."""
        weights = np.sqrt([self.categories.fractions[category] for category in categories])
        quantiles = (np.arange(len(_TEMPLATES)) + 0.5) / len(_TEMPLATES) * weights.sum()
        indices = np.searchsorted(weights.cumsum(), quantiles)
        nouns = [self.categories.get_noun(categories[index]) for index in indices]
        texts = [
            template.format(term, noun)
            for term in (*terms, *_NEUTRAL_TERMS)
            for template, noun in zip(_TEMPLATES, nouns, strict=True)
        ]
        prompts = self._encode_texts(texts).reshape(-1, len(_TEMPLATES), self.embeddings.shape[1])
        return prompts[: len(terms)] - prompts[len(terms) :].mean(axis=0)

    def _get_wiener_filter(self, categories: tuple[str, ...]) -> Array:
        """Return a (d, d) filter that removes directions with no within-category image variance."""
        if categories not in self._filter_cache:
            samples = [self.embeddings[self.categories.labels == name] for name in categories]
            centered = np.concatenate([sample - sample.mean(axis=0) for sample in samples])
            variances, axes = np.linalg.eigh(centered.T @ centered)
            variances = variances.clip(0) + 1e-3 * variances[-1] + 1e-9
            gains = variances / (variances + variances[-_SIGNAL_COMPONENT_COUNT])
            self._filter_cache[categories] = (axes * gains) @ axes.T
        return self._filter_cache[categories]

    def _encode_texts(self, texts: Sequence[str]) -> Array:
        uncached = [text for text in dict.fromkeys(texts) if text not in self._text_cache]
        for batch in map(list, batched(uncached, self._encoder.batch_size)):
            self._text_cache.update(zip(batch, self._encoder.encode_texts(batch), strict=True))
        return np.array([self._text_cache[text] for text in texts])


def _has_variance(sample: Array) -> bool:
    return len(sample) >= _MIN_SAMPLE_SIZE and bool(np.ptp(sample, axis=0).max() > 1e-4)


def _estimate_reliability(sample: Array, prompts: Array) -> float:
    """Map the mean pairwise correlation of the prompts' scores to a correlation with humans."""
    consistency = np.corrcoef(prompts @ sample.T)[np.triu_indices(len(prompts), 1)].mean()
    return float(np.interp(consistency, _CONSISTENCY_KNOTS, _RELIABILITY_KNOTS))
