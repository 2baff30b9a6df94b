"""CPU inference with ONNX Runtime. The graphs are exported on first use and cached."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from huggingface_hub import cached_assets_path
from joblib import cpu_count

from shopsearch.core.arrays import Array
from shopsearch.core.encoder.download import EncoderUnavailable

GRAPH_FORMAT = 1


def create_runner(model_id: str, directory: Path, tower: str) -> Callable[[Array], list[Array]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(cpu_count(only_physical_cores=False), 8)
    # Spinning idle threads would take CPU time from other web and Celery workers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    graph_path = _get_or_export_graphs(model_id, directory) / f"{tower}.onnx"
    session = onnxruntime.InferenceSession(graph_path, options, ["CPUExecutionProvider"])
    # Each call uses all cores, and each concurrent call permanently grows the arena by 20 MB.
    run_lock = threading.Lock()

    def run_sample(sample: Array) -> list[Array]:
        with run_lock:
            outputs: list[Array] = session.run(None, {"input": sample[None]})
        return outputs

    def run_batch(inputs: Array) -> list[Array]:
        # A batch size of 1 fits the CPU cache, and is faster than larger batches.
        return [np.concatenate(parts) for parts in zip(*map(run_sample, inputs), strict=True)]

    return run_batch


def _get_or_export_graphs(model_id: str, directory: Path) -> Path:
    cache_key = hashlib.sha256(f"{model_id} {GRAPH_FORMAT}".encode()).hexdigest()[:16]
    graph_directory = cached_assets_path("shopsearch", "encoders", "onnx") / cache_key
    if graph_directory.is_dir():
        return graph_directory
    with FileLock(f"{graph_directory}.lock"):
        if not graph_directory.is_dir():
            staging_directory = graph_directory.with_suffix(".partial")
            shutil.rmtree(staging_directory, ignore_errors=True)
            staging_directory.mkdir()
            # A subprocess, so that PyTorch and the export's memory are released on exit.
            result = _run_module(f"{__package__}.export", directory, staging_directory)
            if result.returncode:
                cause = result.stderr.strip().rpartition("\n")[2] or f"exit {result.returncode}"
                raise EncoderUnavailable(f"ONNX export of {model_id} failed: {cause}")
            staging_directory.rename(graph_directory)
    return graph_directory


def _run_module(module: str, *arguments: Path) -> subprocess.CompletedProcess[str]:
    """Run `python -m module` with this process's Python version and `sys.path`."""
    # Under uWSGI and mod_wsgi, `sys.executable` can be the server. Windows has no `bin`.
    name = f"python{sysconfig.get_python_version()}"
    python = shutil.which(name, path=Path(sys.exec_prefix, "bin")) or sys.executable
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [python, "-P", "-m", module, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)  # noqa: S603
