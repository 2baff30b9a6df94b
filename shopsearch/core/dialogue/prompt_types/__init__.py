"""The registry of prompt types. Each module of this package defines one `PROMPT_TYPE`."""

from importlib import import_module
from pkgutil import iter_modules

from shopsearch.core.dialogue.prompt import SKIP_TURN_KIND
from shopsearch.core.dialogue.prompt_type import PromptType

_types = [import_module(f"{__name__}.{info.name}").PROMPT_TYPE for info in iter_modules(__path__)]
_types.sort(key=lambda prompt_type: prompt_type.action_index)

PROMPT_TYPES: dict[str, PromptType] = {prompt_type.name: prompt_type for prompt_type in _types}
PROMPT_KINDS = tuple(PROMPT_TYPES)
DEFAULT_SECONDS = {t.name: t.default_seconds for t in PROMPT_TYPES.values()} | {SKIP_TURN_KIND: 2.0}
DEFAULT_SKIP_RATES = {t.name: t.default_skip_rate for t in PROMPT_TYPES.values()}
