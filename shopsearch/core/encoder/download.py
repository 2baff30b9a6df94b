"""Download model files, and derive a model ID that identifies the exact weights."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
DEFAULT_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"

# Configuration and safetensors only: code and pickles are never downloaded.
_DOWNLOAD_PATTERNS = ["*.json", "*.safetensors"]
_REQUIRED_FILES = (
    "model.safetensors",
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
)


class EncoderUnavailable(RuntimeError):
    """The model could not be found, downloaded or loaded."""


def resolve_model_id(name: str) -> str:
    """Return the model ID, `name@revision`, for a hub name, a directory or a model ID."""
    if name == DEFAULT_ENCODER:
        return f"{name}@{DEFAULT_REVISION}"
    if Path(name).is_dir():
        return f"{name}@{_compute_fingerprint(Path(name))}"
    return name if "@" in name else f"{name}@{_download_model(name, None).name}"


def pin_revision(name: str, stored_ids: Iterable[str]) -> str:
    """Return `repository@branch@commit` if `name` has a branch or tag, otherwise `name`.

    An ID in `stored_ids` derived from `name` is reused, so all workers of an index load the
    same commit. That includes a stored `repository@branch`, whose commit was never recorded.
    """
    repository, _, revision = name.rpartition("@")
    if not repository or re.fullmatch("[0-9a-f]{40}", revision):
        return name
    if Path(name).is_dir() or Path(repository).is_dir():
        return name
    for model_id in stored_ids:
        if name in (model_id, model_id.rpartition("@")[0]):
            return model_id
    return f"{name}@{_download_model(repository, revision).name}"


def get_model_directory(model_id: str) -> Path:
    """Return the directory with the weights for `model_id`, downloading them if not cached."""
    name, _, revision = model_id.rpartition("@")
    if not Path(name).is_dir():
        return _download_model(name.partition("@")[0], revision)
    if (fingerprint := _compute_fingerprint(Path(name))) != revision:
        raise EncoderUnavailable(
            f"The weights in {name} have fingerprint {fingerprint}; the index expects {revision}."
        )
    return Path(name)


def _download_model(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached_paths = [
            try_to_load_from_cache(name, file, revision=revision) for file in _REQUIRED_FILES
        ]
        if all(isinstance(path, str) for path in cached_paths):
            return Path(str(cached_paths[0])).parent
        return Path(snapshot_download(name, revision=revision, allow_patterns=_DOWNLOAD_PATTERNS))
    except Exception as error:  # The hub's errors share no base class.
        raise EncoderUnavailable(
            f"The encoder {name} is not a directory and could not be downloaded: {error}"
        ) from error


def _compute_fingerprint(directory: Path) -> str:
    """Hash 256 samples of each weights file. Hashing whole files would slow every startup."""
    files = sorted(directory.glob("*.safetensors"))
    if not files:
        raise EncoderUnavailable(
            f"The encoder directory {directory} contains no .safetensors weights."
        )
    digest = hashlib.sha256()
    for path in files:
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, size // 256 + 1):
                file.seek(offset)
                digest.update(file.read(1024))
    return digest.hexdigest()[:16]
