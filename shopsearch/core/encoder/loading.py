"""Per-process encoder instances. Each tower is loaded on first use."""

import ctypes.util
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from PIL import Image

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.encoder.download import (
    EncoderUnavailable,
    get_model_directory,
    resolve_model_id,
)
from shopsearch.core.encoder.memory import release_freed_memory
from shopsearch.core.encoder.preprocessing import Preprocessor


class ImageEncoderOutput(NamedTuple):
    embeddings: Array  # (n, d), L2-normalized
    # (n, grid_size, grid_size, channels), for the image resized to a square. Taken from the layer
    # at 2/3 depth, whose features are more visual than semantic.
    patch_tokens: Array


class Encoder:
    def __init__(self, model_id: str, device: str) -> None:
        self.model_id = model_id
        self.device = device
        self.batch_size = 8 if device == "cpu" else 256
        self._directory = get_model_directory(model_id).resolve()
        try:
            self._preprocessor = Preprocessor(self._directory)
        except (OSError, KeyError, ValueError) as error:
            raise EncoderUnavailable(f"{model_id} is not an image-text model: {error}") from error
        self._runners: dict[str, Callable[[Array], list[Array]]] = {}
        self._lock = threading.Lock()

    def encode_images(self, images: Sequence[Image.Image]) -> ImageEncoderOutput:
        """Encode a non-empty sequence of RGB images."""
        pixels = self._preprocessor.preprocess_images(images)
        embeddings, patch_tokens = self._get_runner("image")(pixels)
        return ImageEncoderOutput(l2_normalize(embeddings), patch_tokens)

    def encode_texts(self, texts: Sequence[str]) -> Array:
        """Return (n, d) L2-normalized embeddings for a non-empty sequence of texts."""
        return l2_normalize(self._get_runner("text")(self._preprocessor.tokenize_texts(texts))[0])

    texts = encode_texts  # The public name, used in docs/deployment.md.

    def _get_runner(self, tower: str) -> Callable[[Array], list[Array]]:
        with self._lock:
            if tower in self._runners:
                return self._runners[tower]
            if self.device == "cpu":
                from shopsearch.core.encoder import onnx_backend

                self._runners[tower] = onnx_backend.create_runner(
                    self.model_id, self._directory, tower
                )
            else:
                from shopsearch.core.encoder import torch_backend

                network = torch_backend.load_towers(self._directory)[tower]
                self._runners[tower] = torch_backend.create_runner(network, self.device)
            release_freed_memory()
            return self._runners[tower]


@cache
def resolve_device(device: str = "auto") -> str:
    """Resolve `auto` to `cuda` if it is available, otherwise to `cpu`."""
    if device != "auto":
        return device
    # Without a CUDA driver, avoid importing PyTorch, which costs each process about 470 MB.
    if not (ctypes.util.find_library("cuda") or ctypes.util.find_library("nvcuda")):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


_lock = threading.Lock()
_encoders: dict[tuple[str, str], Encoder] = {}


def get_encoder(name: str, device: str = "auto") -> Encoder:
    """Return this process's encoder for `name`: a hub name, a directory or a model ID."""
    key = (resolve_model_id(name), resolve_device(device))
    with _lock:
        if key not in _encoders:
            _encoders[key] = Encoder(*key)
        return _encoders[key]
