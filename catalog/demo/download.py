"""Download and convert the default encoder, if not cached: `python -m catalog.demo.download`."""

import sys

from PIL import Image

from shopsearch.core.encoder import (
    DEFAULT_ENCODER,
    EncoderUnavailable,
    get_encoder,
    resolve_model_id,
)


def download_encoder() -> None:
    # Imported after shopsearch, which disables its telemetry.
    from huggingface_hub import constants, try_to_load_from_cache

    revision = resolve_model_id(DEFAULT_ENCODER).rpartition("@")[2]
    weights_path = try_to_load_from_cache(DEFAULT_ENCODER, "model.safetensors", revision=revision)
    if isinstance(weights_path, str):
        return
    print(f"Downloading {DEFAULT_ENCODER} (1.5 GB) into {constants.HF_HOME}.", flush=True)
    try:
        encoder = get_encoder(DEFAULT_ENCODER)
        print("Converting it for this machine, once (0.8 GB, about a minute).", flush=True)
        encoder.encode_images([Image.new("RGB", (8, 8))])
    except EncoderUnavailable as error:
        sys.exit(str(error))


if __name__ == "__main__":
    download_encoder()
