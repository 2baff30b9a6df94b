"""Preprocess images and texts according to the model's configuration, without PyTorch."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from shopsearch.core.arrays import Array
from shopsearch.core.encoder.memory import release_freed_memory

TOKEN_COUNT = 64


class Preprocessor:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        config = _read_json(directory / "preprocessor_config.json")
        size = config.get("crop_size") or config["size"]
        self.image_size: int = size if isinstance(size, int) else size["height"]
        self._mean = np.array(config["image_mean"], np.float32) * 255
        self._std = np.array(config["image_std"], np.float32) * 255

    def preprocess_images(self, images: Sequence[Image.Image]) -> Array:
        """Resize and normalize RGB `images` to an (n, 3, image_size, image_size) array."""
        size = (self.image_size, self.image_size)
        pixels = np.empty((len(images), 3, *size), np.float32)
        for channels, image in zip(pixels, images, strict=True):
            resized = image.resize(size, Image.Resampling.BILINEAR)
            channels[:] = np.asarray(resized).transpose(2, 0, 1)
        pixels -= self._mean[:, None, None]
        pixels /= self._std[:, None, None]
        return pixels

    def tokenize_texts(self, texts: Sequence[str]) -> Array:
        """Return (n, TOKEN_COUNT) token IDs, lowercased and padded as in SigLIP's training."""
        tokenizer = load_tokenizer(self._directory)
        return np.array([tokenizer.encode(text.lower()).ids for text in texts], np.int64)


@cache
def load_tokenizer(directory: Path) -> Tokenizer:
    """Load the tokenizer in `directory`. It starts no threads, so it is safe before a fork."""
    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    pad_token = _read_json(directory / "tokenizer_config.json")["pad_token"]
    tokenizer.enable_truncation(TOKEN_COUNT)
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id(pad_token), length=TOKEN_COUNT)
    release_freed_memory()
    return tokenizer


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
