"""Case and accent folding, and tokenization into whole words."""

import re
import unicodedata

from anyascii import anyascii

_TOKEN = re.compile(r"[^\W_]+")
_APOSTROPHES = re.compile(r"['’]")
# NFKD would turn these into letters or digits that join the neighboring word.
_TRADEMARKS, _FRACTIONS = re.compile(r"[™℠]"), re.compile(r"(?=[¼-¾⅐-⅞])")
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel marks, tatweel and soft hyphen.
_DIACRITICS = re.compile(r"[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0640\xad]")
_EXTENDED_LATIN = re.compile(r"[\xe6-\u024f]")
_LETTER_VARIANTS = str.maketrans("ةى×⁄", "هيx/")


def fold_text(text: str) -> str:
    """Remove case and diacritics, and spell special Latin letters in ASCII ("ø" -> "o")."""
    if text.isascii():
        return text.lower()
    text = _FRACTIONS.sub(" ", _TRADEMARKS.sub(" ", text))
    text = _DIACRITICS.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = _EXTENDED_LATIN.sub(lambda match: anyascii(match[0]).lower(), text)
    return unicodedata.normalize("NFC", text.translate(_LETTER_VARIANTS))


def tokenize(text: str) -> list[str]:
    """Split `text` into folded tokens without apostrophes."""
    return _TOKEN.findall(_APOSTROPHES.sub("", fold_text(text)))


def normalize_product_code(text: str) -> str:
    """Remove case and separators, so that "ab-12" equals "AB 12"."""
    return "".join(tokenize(text))
