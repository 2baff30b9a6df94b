"""Dictionary lookup in common languages, from `wordfreq`'s word lists."""

import gzip
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from zlib import crc32

import msgpack
import numpy as np

from shopsearch.core.arrays import Array

PRIMARY_LANGUAGES = ("en", "de")
OTHER_LANGUAGES = (
    *("fr", "es", "it", "nl", "pt", "pl", "sv", "da", "nb"),
    *("fi", "cs", "ro", "hu", "tr", "ru", "uk", "el"),
)
# A list is bucketed by frequency in centibels. The small lists end at a frequency of 1e-6; the
# primary languages are read down to 2e-7, below which most entries are misspellings.
_MAX_BUCKETS = 670
_ENDINGS = ("s", "es", "ed", "ing", "ly", "y", "e", "n", "en", "er")


def is_dictionary_word(word: str, languages: tuple[str, ...]) -> bool:
    hashes, word_hash = _load_hashes(languages), np.uint32(crc32(word.casefold().encode()))
    return bool(hashes[np.searchsorted(hashes, word_hash) % len(hashes)] == word_hash)


def is_common_word(word: str) -> bool:
    """Return whether `word` has another inflection in a dictionary, as few brand names have.

    The dictionaries cannot decide for other scripts than Latin, so all their words pass.
    """
    forms = {word + ending for ending in _ENDINGS} | {word.removesuffix(e) for e in _ENDINGS}
    return not word.isascii() or any(
        is_dictionary_word(form, languages)
        for languages in (PRIMARY_LANGUAGES, OTHER_LANGUAGES)
        for form in forms - {word}
    )


@cache
def _load_hashes(languages: tuple[str, ...]) -> Array:
    """Return sorted CRC-32 hashes, which take 4 MB; a set of the words would take 80 MB."""
    words = (word for language in languages for word in _iter_words(language))
    return np.sort(np.fromiter((crc32(word.encode()) for word in words), np.uint32))


def _iter_words(language: str) -> Iterator[str]:
    """Stream the data file (a header, then buckets), since importing `wordfreq` costs 20 MB."""
    size = "large" if language in PRIMARY_LANGUAGES else "small"
    path = distribution("wordfreq").locate_file(f"wordfreq/data/{size}_{language}.msgpack.gz")
    with gzip.open(str(path)) as file:
        unpacker = msgpack.Unpacker(file)
        bucket_count = unpacker.read_array_header() - 1
        unpacker.skip()
        for _ in range(min(bucket_count, _MAX_BUCKETS)):
            yield from unpacker.unpack()
