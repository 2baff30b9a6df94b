"""Extract attribute comparisons such as "less pointy" and "higher heel" from query text."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from shopsearch.core.text.patterns import (
    DEGREE_MODIFIER,
    LESS,
    MORE,
    OPPOSITES,
    PART,
    build_pattern,
)

# Attribute key -> (label for "more", label for "less").
AttributeLabels = Mapping[str, tuple[str, str]]

# A noun that belongs to the comparison: "pointier toe", "darker color".
_NOUN = rf"(?:\s+{build_pattern('parts', 'color_words')})?"


def extract_comparisons(text: str, labels: AttributeLabels) -> tuple[str, dict[str, str]]:
    """Return `text` with each comparison replaced by a comma, and "more" or "less" by attribute."""
    answers = {}
    for key, answer, pattern in _build_patterns(labels):
        full_pattern = rf"(?<![\w-])(?:{DEGREE_MODIFIER}\s+)?(?:{pattern}){_NOUN}(?![\w-])"
        text, match_count = re.subn(full_pattern, ",", text, flags=re.IGNORECASE)
        if match_count:
            answers[key] = answer
    return text, answers


def _build_patterns(labels: AttributeLabels) -> Iterator[tuple[str, str, str]]:
    """Yield (key, answer, pattern), "less" first, since "less formal" contains "formal"."""
    tokens = {key: re.findall(r"[^\W_]+", key.lower()) or [re.escape(key)] for key in labels}
    head_counts = Counter(key_tokens[0] for key_tokens in tokens.values())
    # Longer keys come first, so that "longer sleeves" is "long-sleeved" and not "long".
    for key in sorted(labels, key=lambda key: -len(tokens[key])):
        (more_label, less_label), (head, *qualifiers) = labels[key], tokens[key]
        # "high at the heel" matches "higher heel", and "higher" if no other key starts with "high".
        stems = "|".join(re.sub(r"(?<=\w{3})(?:ed|e?s|e)$", "", word) for word in qualifiers)
        tail = rf"(?:[\s-]+(?:{stems})e?[ds]?)+" if qualifiers else ""
        if tail and head_counts[head] == 1:
            tail = rf"(?:{tail}|(?!\s+{PART}\b))"  # A "higher shaft" is not a higher heel.
        base_form = rf"(?:{head}{tail}|{_extract_adjective(less_label)})"
        opposite = [OPPOSITES[head] + tail] if head in OPPOSITES else []
        less = [rf"{LESS}\s+{base_form}", *opposite, *_get_label_patterns(less_label)]
        more = [rf"{MORE}\s+{base_form}", _inflect_comparative(head) + tail]
        yield key, "less", "|".join(less)
        yield key, "more", "|".join(more + _get_label_patterns(more_label))


def _extract_adjective(less_label: str) -> str:
    """Return "spitz" for "weniger spitz"; for any other form, a pattern that never matches."""
    match = re.fullmatch(rf"{LESS}\s+(.+)", less_label, re.IGNORECASE)
    return re.escape(match[1]) if match else "(?!)"


def _get_label_patterns(label: str) -> list[str]:
    """Match `label` only if it is a comparative: a plain "sporty" remains query text."""
    is_comparative = re.match(rf"{MORE}\s|{LESS}\s|\w+er\b", label, re.IGNORECASE)
    return [re.escape(label)] if is_comparative else []


def _inflect_comparative(adjective: str) -> str:
    stem = re.sub(r"e$", "", re.sub(r"y$", "i", adjective))
    return rf"{stem}{re.escape(stem[-1:])}?er"
