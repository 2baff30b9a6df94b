"""`ProductIndex` and its registry."""

from shopsearch.index.base import ProductIndex
from shopsearch.index.registry import find_index, get_index, get_indexes, register

__all__ = ["ProductIndex", "find_index", "get_index", "get_indexes", "register"]
