"""Regular expression fragments built from `languages/*.toml`, to be matched case-insensitively.

The languages share each pattern, since users mix them.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from shopsearch.core.text.lexicon import PRIMARY_LANGUAGES

LANGUAGES = {
    path.stem: tomllib.loads(path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("languages").glob("*.toml"))
}
_VARIANTS = {" ": r"\s+", "'": "['’]?", "ß": "(?:ß|ss)"}
_VARIANTS |= {"ä": "(?:ä|ae)", "ö": "(?:ö|oe)", "ü": "(?:ü|ue)"}  # "fur" is not "für".


def _split_phrases(csv: str) -> list[str]:
    return [phrase.strip() for phrase in csv.split(",") if phrase.strip()]


def _expand_character(match: re.Match[str]) -> str:
    """Return a pattern for the matched character that also accepts it without its accent."""
    if match[0] in _VARIANTS:
        return _VARIANTS[match[0]]
    base = unicodedata.normalize("NFD", match[0])[0]
    return base if base == match[0] else f"[{match[0]}{base}]"


def join_patterns(phrases: Iterable[str]) -> str:
    """Return an alternation of `phrases`, longest first."""
    ordered = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    return re.sub(r"[ '\x80-\u024f]", _expand_character, f"(?:{'|'.join(ordered)})")


def get_phrases(*keys: str) -> list[str]:
    values = (language.get(key, "") for language in LANGUAGES.values() for key in keys)
    return [phrase for csv in values for phrase in _split_phrases(csv)]


def build_pattern(*keys: str) -> str:
    """Return an alternation of the phrases that any language lists under `keys`."""
    return join_patterns(get_phrases(*keys))


def compile_phrase(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` so that it matches only whole words."""
    return re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])", re.IGNORECASE)


def _load_table(key: str, endings_key: str = "") -> dict[str, str]:
    """Map each word in the table `key`, with each ending of its language, to its entry's name."""
    return {
        word + ending: name
        for language in LANGUAGES.values()
        for name, csv in language.get(key, {}).items()
        for word in _split_phrases(csv)
        for ending in ["", *_split_phrases(language.get(endings_key, ""))]
    }


SIZE_FACET = build_pattern("size_facets")
SIZE_NAMES = _load_table("size_names")
OR = build_pattern("or", "and")

MORE = build_pattern("more")
LESS = build_pattern("less", "too")
DEGREE_MODIFIER = build_pattern("degree")
OPPOSITES = {
    adjective: comparative
    for language in LANGUAGES.values()
    for adjective, comparative in language.get("opposites", {}).items()
}
PART = build_pattern("parts")
FILLER = build_pattern("articles", "openers", "connectors")

COLORS_BY_NAME = _load_table("colors", "color_endings")
# The color names that a typo may be corrected to.
COLOR_NAMES = " ".join(
    name
    for language in PRIMARY_LANGUAGES
    for csv in LANGUAGES[language]["colors"].values()
    for name in _split_phrases(csv)
)
COLOR = rf"(?:{build_pattern('shades')}[\s-]?)?{join_patterns(COLORS_BY_NAME)}(?!\w)"
