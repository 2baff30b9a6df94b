import pytest

from shopsearch.core.encoder import (
    DEFAULT_ENCODER,
    EncoderUnavailable,
    get_encoder,
    pin_revision,
    resolve_model_id,
)
from shopsearch.core.encoder.download import get_model_directory


def test_default_model_is_pinned_to_a_revision():
    name, revision = resolve_model_id(DEFAULT_ENCODER).split("@")
    assert (name, len(revision)) == (DEFAULT_ENCODER, 40)


def test_changed_weights_change_the_model_id(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"one set of weights")
    original_id = resolve_model_id(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"another set of them")
    assert resolve_model_id(str(tmp_path)) != original_id
    with pytest.raises(EncoderUnavailable, match="the index expects"):
        get_encoder(original_id)


def test_directory_without_safetensors_is_rejected(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(EncoderUnavailable, match="safetensors"):
        get_encoder(str(tmp_path))


def test_branch_is_pinned_to_its_commit(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--shop--model"
    (repository / "refs").mkdir(parents=True)
    model_ids = []
    for commit in ("a" * 40, "b" * 40):
        (repository / "refs" / "main").write_text(commit)
        (directory := repository / "snapshots" / commit).mkdir(parents=True)
        for name in ("config", "tokenizer", "tokenizer_config", "preprocessor_config"):
            (directory / f"{name}.json").touch()
        (directory / "model.safetensors").touch()
        model_ids.append(pin_revision("shop/model@main", [""]))
    assert [get_model_directory(model_id).name for model_id in model_ids] == ["a" * 40, "b" * 40]
    assert pin_revision("shop/model@main", model_ids[:1]) == model_ids[0]
    assert pin_revision("shop/model@main", ["shop/model@main"]) == "shop/model@main"
    assert get_model_directory("shop/model@main").name == "b" * 40


def test_commit_and_directory_are_not_pinned_again(tmp_path):
    for name in ("shop/model", f"shop/model@{'a' * 40}", str(tmp_path), f"{tmp_path}@0123"):
        assert pin_revision(name, []) == name
