"""Checks of the `SHOPSEARCH` setting."""

import ipaddress
import re
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from django.conf import settings as django_settings
from django.core.checks import CheckMessage, Error, register
from django.utils.module_loading import import_string

from shopsearch.conf import DEFAULT_RATES, UNIX_SOCKET, Settings


@register("shopsearch")
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    overrides = getattr(django_settings, "SHOPSEARCH", {})
    if not isinstance(overrides, Mapping):
        hint = 'Write SHOPSEARCH = {"DEVICE": "auto"}, or remove the setting.'
        return [Error("SHOPSEARCH must be a dict.", hint, id="shopsearch.E001")]
    return [error for key, value in overrides.items() for error in _check_key(key, value)]


def _check_key(key: str, value: Any) -> Iterator[CheckMessage]:
    annotations = typing.get_type_hints(Settings)
    if key not in annotations:
        matches = get_close_matches(str(key).upper(), annotations, 1)
        hint = f'Write "{matches[0]}".' if matches else f"The keys are: {', '.join(annotations)}."
        yield Error(f"SHOPSEARCH has no key {key!r}.", hint, id="shopsearch.E002")
    elif not _has_type(value, annotations[key]):
        type_name = re.sub(r"<class '|'>|(\w+\.)+", "", str(annotations[key]))
        hint = f"Write a value of type {type_name}. The default is {getattr(Settings(), key)!r}."
        yield Error(f'SHOPSEARCH["{key}"] cannot be {value!r}.', hint, id="shopsearch.E003")
    elif value is not None and (value_hint := _get_value_hint(key, value)):
        yield Error(f'SHOPSEARCH["{key}"] cannot be {value!r}.', value_hint, id="shopsearch.E004")


def _has_type(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is types.UnionType:
        return any(_has_type(value, member) for member in arguments)
    if origin is Sequence:
        return isinstance(value, list | tuple) and all(_has_type(v, arguments[0]) for v in value)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(_has_type(value[k], arguments[1]) for k in value)
    if isinstance(value, bool):
        return annotation is bool
    return isinstance(value, int | float if annotation is float else origin or annotation)


def _get_value_hint(key: str, value: Any) -> str | None:
    """Return a hint if `value` has the correct type for `key` but is invalid, else None."""
    if isinstance(value, int | float) and not isinstance(value, bool) and value <= 0:
        return "Write a positive number."
    if value == "":
        return "Write a name, or remove the key."
    if key == "DEVICE" and not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", value):
        return 'Write "auto", "cpu", "cuda" or "cuda:0".'
    if key == "PROMPTS" and not set(value) <= set(Settings.PROMPTS):
        return f"Choose from: {', '.join(Settings.PROMPTS)}."
    if key == "RATE_LIMITS" and not all(
        name in DEFAULT_RATES and (rate is None or re.fullmatch(r"[1-9]\d*/[smhd][a-z]*", rate))
        for name, rate in value.items()
    ):
        return f"Write rates per second, minute, hour or day, as in {DEFAULT_RATES}."
    try:
        if key == "TRUSTED_PROXIES":
            for network in set(value) - {UNIX_SOCKET}:
                ipaddress.ip_network(network)
        elif key.endswith("_CLASSES"):
            for path in value:
                import_string(path)
    except ValueError:
        return 'Write IP addresses, networks or "unix", as in ["10.0.0.0/8"].'
    except ImportError as error:
        return f"Write the dotted path of a class: {error}."
    return None
