"""The built-in adjectives and product nouns of `vocabulary.toml`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

LANGUAGES = ("en", "de")


@dataclass(frozen=True)
class Adjective:
    key: str
    positive_terms: tuple[str, ...]
    negative_terms: tuple[str, ...] = ()
    categories: tuple[str, ...] | None = None  # empty for all categories; None if unknown
    color_statistic: str | None = None
    comparatives: Mapping[str, tuple[str, str]] = field(default_factory=dict)


@cache
def _load_vocabulary() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "vocabulary.toml").read_text("utf-8"))


def get_category_nouns() -> dict[str, list[str]]:
    """Return the nouns of each product category, the most general first."""
    return dict(_load_vocabulary()["categories"])


def get_builtin_adjectives() -> list[Adjective]:
    return [get_adjective(key) for key in _load_vocabulary()["adjectives"]]


def get_adjective(word: str) -> Adjective:
    """Return the built-in entry for `word`, or a custom adjective if there is none."""
    for key, entry in _load_vocabulary()["adjectives"].items():
        if word.lower() in (key, *entry.get("aliases", ())):
            return Adjective(
                word,
                tuple(entry["positive"]),
                tuple(entry["negative"]),
                tuple(entry.get("categories", ())),
                entry.get("color_statistic"),
                {language: tuple(entry[language]) for language in LANGUAGES},
            )
    return make_custom_adjective(word)


def make_custom_adjective(word: str) -> Adjective:
    return Adjective(word, (word.replace("_", " "),))
