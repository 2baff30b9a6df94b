"""The analyzer that turns product text, queries, rules and synonyms into terms.

Terms are not stemmed: `text.expansion` finds a query term's other forms among the indexed terms.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from shopsearch.core.tokenizer import fold_text, tokenize

# Increment when the terms change. An older snapshot is served until it has been republished.
ANALYZER_VERSION = 2
MIN_CODE_LENGTH = 3

# Scripts that do not separate all words by spaces. They are indexed as character bigrams.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TERM = regex.compile(
    rf"(\d+(?:[.,/]\d+)?|(?<![\w.])\.\d+)|([{_UNSPACED}]+)|(\p{{L}}[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]*)",
    regex.VERSION1,
)
_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED}]")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=[^\W\d])['’](?=(?:s|t|ll|re|ve)\b)", ""),  # Any other apostrophe is an elision.
        (r"(?<=\d)(?:\"|”|''|′′)", " in "),
        (r"(?<=\d)['’′](?!s)", " ft "),
        (r"(?<=[1-9]),(?=\d{3}\b)|(?<=\d0),(?=\d{3}\b)", ""),  # a thousands separator
        (r"(?<=\d)\s*(?:\*|by)\s*(?=\d)", " x "),
        (r"(?<=[\w+])\+(?!\w)", " plus "),
        (r"(?<=\b[a-z])#(?!\w)", " sharp "),
        (r"&", " and "),
    )
]
# Each line is a unit's symbol, then its other spellings. They apply only after a number.
_UNIT_SPELLINGS = """
    in inch inches zoll
    ft foot feet
    yd yds yard yards
    mm millimeter millimeters millimetre millimetres
    cm centimeter centimeters centimetre centimetres zentimeter
    m meter meters metre metres
    ml milliliter milliliters millilitre millilitres
    l liter liters litre litres ltr
    gal gals gallon gallons
    qt quart quarts
    oz ounce ounces
    lb lbs pound pounds
    g gram grams gramm
    kg kilo kilos kilogram kilograms kilogramm
    v volt volts
    w watt watts
    amp amps ampere
    hp horsepower
    sq square
    cu cubic
    pack pk
    piece pieces pc pcs
"""
_UNITS = {
    name: line.split()[0] for line in _UNIT_SPELLINGS.strip().splitlines() for name in line.split()
}


def analyze(text: str) -> list[str]:
    """Return the terms of `text` in order: "Pot 1,5 Litres" -> ["pot", "1.5", "l"]."""
    text = fold_text(text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    terms: list[str] = []
    for number, unspaced, word in _TERM.findall(text):
        if number:
            terms.append(_normalize_number(number))
        elif unspaced:
            terms += map("".join, pairwise(unspaced)) if len(unspaced) > 1 else [unspaced]
        else:
            terms.append(_UNITS.get(word, word) if terms and terms[-1][0].isdigit() else word)
    return terms


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(term))


def join_terms(first: str, second: str) -> str:
    """Return the key of two adjacent terms. It ignores a plural "s" and equals their compound's."""
    separator = " " if first[-1].isdigit() and second[:1].isdigit() else ""
    return first.removesuffix("s") + separator + second.removesuffix("s")


def iter_pair_terms(terms: Sequence[str]) -> Iterator[str]:
    return (join_terms(first, second) for first, second in pairwise(terms))


def is_code_like(token: str) -> bool:
    """Return whether `token` has a digit and either a letter or the length of an article number."""
    has_digit = any(map(str.isdigit, token))
    return has_digit and len(token) >= (5 if token.isdigit() else MIN_CODE_LENGTH)


def iter_code_terms(code: str) -> Iterator[str]:
    """Yield `code` from each separator on: "QRV-TN450-BK" -> "qrvtn450bk", "tn450bk"."""
    parts = tokenize(code)
    return filter(is_code_like, ("".join(parts[start:]) for start in range(min(len(parts), 4))))


def _normalize_number(number: str) -> str:
    """Return one spelling for "1,50" and "1.5", for ".5" and "0.5", and for "2.0" and "2"."""
    whole, separator, decimals = number.replace(",", ".").partition(".")
    return f"{whole or 0}.{decimals}".rstrip("0").rstrip(".") if separator else number
