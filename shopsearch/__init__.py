"""Find the product a shopper can picture but cannot name."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shopsearch.core.vision.decoding import InvalidImageError as InvalidImageError
    from shopsearch.core.vision.decoding import decode_image as decode_image
    from shopsearch.images.thumbnails import get_thumbnail_url as get_thumbnail_url
    from shopsearch.index import ProductIndex as ProductIndex
    from shopsearch.index import get_index as get_index
    from shopsearch.index import register as register
    from shopsearch.sessions.prices import format_price as format_price
    from shopsearch.signal_handlers import changed as changed
    from shopsearch.startup import preload as preload
    from shopsearch.startup import warm_up as warm_up
    from shopsearch.storage.index_state import get_revision as get_revision

# Both libraries read these once, on import. Child processes inherit them.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_EXPORT_MODULES = {
    "InvalidImageError": "core.vision.decoding",
    "ProductIndex": "index",
    "changed": "signal_handlers",
    "decode_image": "core.vision.decoding",
    "format_price": "sessions.prices",
    "get_index": "index",
    "get_revision": "storage.index_state",
    "get_thumbnail_url": "images.thumbnails",
    "preload": "startup",
    "register": "index",
    "warm_up": "startup",
}
__all__ = list(_EXPORT_MODULES)


def __getattr__(name: str) -> Any:
    """Import the public names lazily, so that `shopsearch.core` is usable without Django."""
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORT_MODULES[name]}"), name)
