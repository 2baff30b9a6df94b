"""Convert cell values to plain text."""

import html
import re
import unicodedata

import nh3

CONTROL_CHARACTER = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\u200b]")
FORMATTING_TAG = re.compile(r"(?i)</?(a|b|i|u|p|br|div|em|strong|span|font|small|su[bp])\b[^<>]*>")
HTML_ENTITY = re.compile(r"&#?\w+;")
BLOCK_TAG = re.compile(r"(?i)</?(p|div|br|hr|li|[uod]l|d[td]|h\d|t[rdh]|section|blockquote)\b")
MAX_DESCRIPTION_LENGTH = 100_000


def normalize_text(value: str) -> str:
    return unicodedata.normalize("NFC", CONTROL_CHARACTER.sub("", value)).strip()


def clean_label(value: str) -> str:
    """Return `value` on one line. Only formatting tags are removed, not `<Limited>`."""
    text = HTML_ENTITY.sub(lambda match: html.unescape(match[0]), FORMATTING_TAG.sub(" ", value))
    return " ".join(normalize_text(text).split())


def convert_html_to_text(markup: str) -> str:
    """Return the text of `markup`, with one line per block element."""
    text = markup[:MAX_DESCRIPTION_LENGTH].replace("\\n", "\n")  # WooCommerce escapes newlines.
    text = html.unescape(nh3.clean(BLOCK_TAG.sub(r"\n\g<0>", text), tags=set()))
    lines = (" ".join(line.split()) for line in normalize_text(text).splitlines())
    return "\n".join(line for line in lines if line)
