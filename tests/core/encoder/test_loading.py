import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from shopsearch.core.arrays import l2_normalize
from shopsearch.core.encoder.download import get_model_directory
from shopsearch.core.vision.features import deserialize_features, serialize_features


def test_embeddings_match_the_transformers_reference(encoder, shoes):
    directory, image, text = get_model_directory(encoder.model_id), shoes[0].image, "Rote Stiefel"
    model, tokenizer = (
        AutoModel.from_pretrained(directory),
        AutoTokenizer.from_pretrained(directory),
    )
    pixels = np.asarray(image.convert("RGB").resize((224, 224), 2), np.float32) / 127.5 - 1
    tokens = tokenizer(text.lower(), padding="max_length", max_length=64, return_tensors="pt")
    with torch.no_grad():
        expected = model(tokens["input_ids"], torch.from_numpy(pixels).permute(2, 0, 1)[None])
    assert encoder.encode_images([image]).embeddings[0] @ expected.image_embeds[0].numpy() > 0.995
    assert encoder.encode_texts([text])[0] @ expected.text_embeds[0].numpy() > 0.995


def test_serialized_features_match_the_encoder_output(encoder, shoes):
    output, features = (
        encoder.encode_images([shoes[0].image]),
        deserialize_features([shoes[0].features]),
    )
    assert features.embeddings[0] @ output.embeddings[0] > 0.9999
    assert (
        l2_normalize(features.pooled_hidden_states[0])
        @ l2_normalize(output.patch_tokens[0].mean(axis=(0, 1)))
        > 0.999
    )
    assert deserialize_features(serialize_features(features)).pooled_hidden_states == pytest.approx(
        features.pooled_hidden_states
    )
