"""Expand a query with synonyms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from shopsearch.core.analyzer import analyze
from shopsearch.core.text.expansion import normalize_term
from shopsearch.models import Synonym

Phrase = tuple[str, ...]


def stem_words(words: Iterable[str]) -> Phrase:
    return tuple(map(normalize_term, words))


class SynonymIndex:
    def __init__(self, synonyms: Iterable[Synonym]) -> None:
        self._expansions: dict[Phrase, set[Phrase]] = defaultdict(set)
        for synonym in synonyms:
            sources = _analyze_phrases(synonym.get_phrases())
            targets = sources | _analyze_phrases(synonym.get_one_way_phrases())
            for phrase in sources:
                self._expansions[stem_words(phrase)] |= targets - {phrase}
        self._phrase_lengths = {len(phrase) for phrase in self._expansions}

    def get_alternatives(self, words: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """Map each of `words` to the other words and phrases that match it."""
        alternatives: dict[str, set[str]] = defaultdict(set)
        for phrase, synonym in self._iter_matches(words):
            for word in set(phrase) - set(synonym):
                alternatives[word].add(" ".join(synonym))
        return {word: tuple(sorted(phrases)) for word, phrases in alternatives.items()}

    def expand_query(self, words: Sequence[str]) -> set[frozenset[str]]:
        """Return the stems of `words`, and each variant with one phrase replaced by a synonym."""
        stems = frozenset(stem_words(words))
        return {stems} | {
            stems.difference(stem_words(phrase)).union(stem_words(synonym))
            for phrase, synonym in self._iter_matches(words)
        }

    def _iter_matches(self, words: Sequence[str]) -> Iterator[tuple[Phrase, Phrase]]:
        for length in self._phrase_lengths:
            for start in range(len(words) - length + 1):
                phrase = tuple(words[start : start + length])
                for synonym in self._expansions.get(stem_words(phrase), ()):
                    yield phrase, synonym


def _analyze_phrases(texts: Iterable[str]) -> set[Phrase]:
    return {tuple(analyze(text)) for text in texts} - {()}
