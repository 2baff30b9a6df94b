"""A table of strings in memory-mappable arrays, with lookup by index or by hash."""

from array import array
from dataclasses import dataclass
from hashlib import blake2b
from typing import Annotated

import numpy as np

from shopsearch.core.arrays import Array


def _encode_string(string: str) -> bytes:
    return string.encode(errors="surrogatepass")


def _hash_string(string: str) -> int:
    return int.from_bytes(blake2b(_encode_string(string), digest_size=8).digest(), signed=True)


@dataclass(frozen=True)
class StringTable:
    buffer: Annotated[Array, "text"]  # uint8, the concatenated UTF-8 strings
    starts: Annotated[Array, "starts"]  # (n + 1,) offsets into `buffer`
    digests: Annotated[Array, "digests"]  # (n,) sorted
    value_ids: Annotated[Array, "owners"]  # (n,) the integer that each digest maps to

    def __getitem__(self, index: int) -> str:
        encoded = self.buffer[self.starts[index] : self.starts[index + 1]].tobytes()
        return encoded.decode(errors="surrogatepass")

    def find_all(self, string: str) -> Array:
        digest = _hash_string(string)
        start, stop = self.digests.searchsorted(digest), self.digests.searchsorted(digest, "right")
        return self.value_ids[start:stop]

    def find(self, string: str) -> int | None:
        value_ids = self.find_all(string)
        return int(value_ids[0]) if len(value_ids) else None


class StringTableBuilder:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._starts, self._digests, self._value_ids = array("q", [0]), array("q"), array("i")

    def __len__(self) -> int:
        return len(self._value_ids)

    def add_string(self, string: str, value_id: int | None = None) -> None:
        """`value_id` defaults to the index of `string` in the table."""
        self._value_ids.append(len(self) if value_id is None else value_id)
        self._buffer += _encode_string(string)
        self._starts.append(len(self._buffer))
        self._digests.append(_hash_string(string))

    def build(self) -> StringTable:
        digests = np.asarray(self._digests)
        order = digests.argsort(kind="stable")
        buffer, starts = np.frombuffer(self._buffer, np.uint8), np.asarray(self._starts)
        return StringTable(buffer, starts, digests[order], np.asarray(self._value_ids)[order])
