"""Serialize named arrays as safetensors, and map dataclass fields to their stored keys."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args

import numpy as np
import safetensors.numpy

from shopsearch.core.arrays import Array


def serialize_arrays(arrays: Mapping[str, Array]) -> bytes:
    # safetensors ignores strides, so each array must be C-contiguous.
    return safetensors.numpy.save({name: np.array(a, order="C") for name, a in arrays.items()})


def deserialize_arrays(serialized: bytes | memoryview) -> dict[str, Array]:
    return safetensors.numpy.load(bytes(serialized))


def add_prefix(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def strip_prefix(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Invert `add_prefix`, dropping the arrays whose name lacks `prefix`."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def to_stored_dict(record: Any) -> dict[str, Any]:
    """Key a dataclass's values by the `stored_key` of each field's `Annotated[T, stored_key]`."""
    return {get_args(field.type)[1]: getattr(record, field.name) for field in fields(record)}


def from_stored_dict[T](cls: type[T], stored: Mapping[str, Any]) -> T:
    """Invert `to_stored_dict`, ignoring keys that are not fields of `cls`."""
    names = {get_args(field.type)[1]: field.name for field in fields(cls)}  # type: ignore[arg-type]
    return cls(**{names[key]: value for key, value in stored.items() if key in names})
