"""Extract sizes from query text, and map them to facet values however either is written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from shopsearch.core.text.cldr import CURRENCY, UNIT
from shopsearch.core.text.patterns import OR, SIZE_FACET, SIZE_NAMES, build_pattern

_FRACTIONS = {"½": ".5", "1/2": ".5", "⅓": ".33", "1/3": ".33", "⅔": ".67", "2/3": ".67"}
_FRACTION = r"\s?[½⅓⅔]|\s(?:1/2|1/3|2/3)"
_NUMBER = rf"\d{{1,3}}(?:[.,][05](?!\d)|{_FRACTION})?"
_WAIST_LENGTH = r"w\s?\d\d\s?[x×/]?\s?l\s?\d\d|\d\dw\s?[x×/]?\s?\d\dl|\d\d\s?[x×]\s?\d\d"
_BAND_CUP = r"\d{1,3}(?:aa|d{1,3}|e{1,3}|[a-kw])|\d{2,3}\s(?:d{1,3}|[bcf])"
_EXTRA = r"(?:\d\s?x|x{1,5}|(?:extra[\s-]?){1,3})[\s-]?"
_LETTERS = rf"(?:{_EXTRA})?(?:{'|'.join(SIZE_NAMES)}|[sl])|m|\dx"
_VALUE = rf"(?:{_WAIST_LENGTH}|{_LETTERS}|{_BAND_CUP}|w?{_NUMBER})(?![\w'’])"
_RANGE = rf"\s*(?:[-–]|{build_pattern('size_range')})\s*"
_LIST = rf"{_VALUE}(?:(?:\s*[,/]\s*|\s+{OR}\s+|{_RANGE}){_VALUE}(?!\s*{CURRENCY}))*"
_SYSTEM = "(?:eur|eu|uk|us)"
_SIZE_CLAUSE = re.compile(
    rf"(?<!\w)(?:(?:{_SYSTEM}\s*)?{build_pattern('size')}(?![^\W\d])[\s:]*(?:{_SYSTEM}\s*)?"
    rf"|(?:eu|uk|us)\s*(?=\d))(?P<sizes>{_LIST})(?:\s*{_SYSTEM}(?!\w))?",
    re.IGNORECASE,
)
_SIZE_VALUE = re.compile(rf"(?<![^\W\d])(?<![\d'’]){_VALUE}", re.IGNORECASE)
# With no word for "size", a number or a single letter is a size only at the end of a clause.
_BARE_SIZE = re.compile(
    rf"(?<![^\s,])(?<!\d\s)(?:(?:{_WAIST_LENGTH}|{_EXTRA}(?:small|large|[sl])|\d\d[a-k]{{1,2}})"
    rf"(?![^\s,])(?!\s*{UNIT})|{_VALUE}(?=\s*(?:,|$)))",
    re.IGNORECASE,
)

Facets = Mapping[str, Sequence[str]]


def get_size_facets(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.search(SIZE_FACET, name, re.IGNORECASE)]


def extract_sizes(
    text: str, facets: Facets, is_name: Callable[[str], bool]
) -> tuple[str, dict[str, list[str]]]:
    """Return `text` with each size clause replaced by a comma, and the sizes as a facet filter.

    A size that `facets` lacks still becomes a filter, so that the user sees that nothing matches.
    """
    names = get_size_facets(facets)
    matches = [match for match in _SIZE_CLAUSE.finditer(text) if names and not is_name(match[0])]
    if not matches:
        return text, {}
    size_text = " / ".join(match["sizes"] for match in matches)
    system = _parse_size_system(" ".join(match[0] for match in matches))
    name, values = _match_facet(size_text, system, facets)
    for match in reversed(matches):
        text = f"{text[: match.start()]},{text[match.end() :]}"
    return text, {name: values or [size.upper() for size in _parse_sizes(size_text)]}


def extract_bare_size(
    text: str, facets: Facets, is_size: Callable[[str, Facets], bool]
) -> tuple[str, dict[str, list[str]]]:
    """Like `extract_sizes`, for "hoodie XL". `is_size` gets the clause and its facet filter."""
    for match in _BARE_SIZE.finditer(text) if get_size_facets(facets) else ():
        name, values = _match_facet(match[0], "", facets)
        if values and is_size(match[0], {name: values}):
            return f"{text[: match.start()]},{text[match.end() :]}", {name: values}
    return text, {}


def is_same_size(text: str, value: str) -> bool:
    return not set(_parse_sizes(text)).isdisjoint(_parse_sizes(value))


def _match_facet(size_text: str, system: str, facets: Facets) -> tuple[str, list[str]]:
    """Return the size facet that has most of the sizes in `size_text`, and those values."""
    names = get_size_facets(facets)
    matches = [(name, _match_values(size_text, system, facets[name])) for name in names]
    return max(matches, key=lambda match: len(match[1]))


def _match_values(size_text: str, system: str, values: Sequence[str]) -> list[str]:
    values = [value for value in values if not system or _parse_size_system(value) in ("", system)]
    # "32/34" is a waist and a length if the shop has that size, and otherwise two sizes.
    if pair := re.fullmatch(r"(\d\d)\s?[/x×]\s?(\d\d)", "x".join(_parse_sizes(size_text))):
        keys = {f"{pair[1]}x{pair[2]}", f"{pair[1]}/{pair[2]}"}
        exact = [v for v in values if v in keys or keys.intersection(_parse_sizes(v))]
        if exact and not re.search(rf",|\s{OR}\s|{_RANGE}", size_text, re.IGNORECASE):
            return exact
    requested = set(_parse_sizes(size_text))
    ranges = [
        (float(_normalize_size(low)), float(_normalize_size(high)))
        for low, high in re.findall(rf"({_NUMBER}){_RANGE}({_NUMBER})", size_text, re.IGNORECASE)
    ]

    def is_requested(size: str) -> bool:
        # "32" also matches 32x34 and 32C, but not 2XL.
        number = re.fullmatch(r"([\d.]+)(?:x\d\d|[a-kw]+)?", size)
        return size in requested or bool(
            number
            and (number[1] in requested or any(a <= float(number[1]) <= b for a, b in ranges))
        )

    return [value for value in values if any(map(is_requested, _parse_sizes(value)))]


@lru_cache(maxsize=4096)
def _parse_sizes(text: str) -> tuple[str, ...]:
    sizes = [_normalize_size(size) for size in _SIZE_VALUE.findall(text)]
    # In "9 M" the letter is a width.
    has_number = any(re.fullmatch(r"[\d.]+", size) for size in sizes)
    return tuple(dict.fromkeys(size for size in sizes if size[0].isdigit() or not has_number))


def _normalize_size(size: str) -> str:
    """Return a canonical form, such as "2xl", "32x34", "34c" or "42.67"."""
    size = size.lower()
    if re.fullmatch(_WAIST_LENGTH, size):
        return "x".join(re.findall(r"\d\d", size))
    if letters := re.fullmatch(rf"({_EXTRA})?({'|'.join(SIZE_NAMES)}|[sml])|(\dx)", size):
        prefix = letters[1] or letters[3] or ""
        count = int(prefix[0]) if prefix[:1].isdigit() else prefix.count("x")
        letter = SIZE_NAMES.get(letters[2], letters[2] or "l")
        return (f"{count}x" if count > 1 else "x" * count) + letter
    size = re.sub(_FRACTION, lambda match: _FRACTIONS[match[0].strip()], size)
    return re.sub(r"^w|\s", "", size).replace(",", ".").removesuffix(".0")


def _parse_size_system(text: str) -> str:
    match = re.search(rf"(?<![^\W\d]){_SYSTEM}(?![^\W\d])", text, re.IGNORECASE)
    return match[0].lower()[:2] if match else ""
