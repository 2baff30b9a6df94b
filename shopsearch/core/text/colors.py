"""Find color names in query text."""

import re

from shopsearch.core.text.patterns import COLOR, COLORS_BY_NAME, build_pattern, join_patterns

_COLOR = re.compile(rf"(?<!\w){COLOR}", re.IGNORECASE)
_SHADE = build_pattern("shades")
_PATTERNS_BY_COLOR = {
    color: re.compile(
        rf"(?<!\w){_SHADE}?{join_patterns(n for n, c in COLORS_BY_NAME.items() if c == color)}\b",
        re.IGNORECASE,
    )
    for color in set(COLORS_BY_NAME.values())
}


def find_colors(text: str) -> list[str]:
    """Return the color phrases in `text` as written, such as "dark grey"."""
    return _COLOR.findall(text)


def normalize_colors(text: str) -> set[str]:
    """Return the English names of the colors in `text`: {"gray"} for "dunkelgraue Jacke"."""
    return {color for color, pattern in _PATTERNS_BY_COLOR.items() if pattern.search(text)}


def is_color(text: str) -> bool:
    return bool(_COLOR.fullmatch(text))
