import os
import shutil
import sys

import numpy as np
import torch

from shopsearch.core.encoder import (
    onnx_backend,
    torch_backend,
)
from shopsearch.core.encoder.quantization import QuantizedLinear


def test_int8_weights_cannot_overflow_int16_without_vnni():
    torch.manual_seed(0)
    weights = QuantizedLinear(torch.nn.Linear(256, 512)).int8_weights.numpy().astype(int)
    pair_sums = np.abs(weights).reshape(-1, 2, 512).sum(axis=1)
    assert 120 < pair_sums.max() <= np.iinfo(np.int16).max // 255


def test_batch_is_split_on_out_of_memory():
    class MemoryLimitedModel(torch.nn.Module):
        def forward(self, inputs):
            if len(inputs) > 2:
                raise torch.OutOfMemoryError
            return (inputs * 2,)

    inputs = np.arange(7, dtype=np.float32)[:, None]
    assert (torch_backend.create_runner(MemoryLimitedModel(), "cpu")(inputs)[0] == inputs * 2).all()


def test_export_process_starts_when_sys_executable_is_not_python(tmp_path, monkeypatch):
    (tmp_path / "print_version.py").write_text("import sys; print(sys.version)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    assert onnx_backend._run_module("print_version").stdout.strip() == sys.version


def test_telemetry_is_disabled_before_any_submodule_is_imported(tmp_path, monkeypatch):
    for name in [name for name in os.environ if "TELEMETRY" in name or name == "DO_NOT_TRACK"]:
        monkeypatch.delenv(name)
    (tmp_path / "print_telemetry.py").write_text(
        "import os, shopsearch, huggingface_hub.constants as hub\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], hub.HF_HUB_DISABLE_TELEMETRY)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert onnx_backend._run_module("print_telemetry").stdout.split() == ["1", "True"]
