"""Export a model to int8 ONNX graphs. Arguments: MODEL_DIRECTORY OUTPUT_DIRECTORY."""

import sys
from pathlib import Path

import onnxruntime
import torch
from torch import nn

from shopsearch.core.encoder.preprocessing import Preprocessor
from shopsearch.core.encoder.quantization import quantize_linear_layers
from shopsearch.core.encoder.torch_backend import load_towers


class _Float16Embedding(nn.Module):
    """Stores the token embedding table, which dominates the text graph's size, in float16."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.table = embedding.half()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        rows: torch.Tensor = self.table(tokens)
        return rows.float()


def export_graphs(model_directory: Path, output_directory: Path) -> None:
    towers, preprocessor = load_towers(model_directory), Preprocessor(model_directory)
    embeddings = towers["text"].get_submodule("text.embeddings")
    embeddings.token_embedding = _Float16Embedding(embeddings.token_embedding)  # type: ignore[arg-type]
    example_inputs = {
        "image": torch.zeros(1, 3, preprocessor.image_size, preprocessor.image_size),
        "text": torch.from_numpy(preprocessor.tokenize_texts(["a shoe"])),
    }
    for name, tower in towers.items():
        quantize_linear_layers(tower)
        program = torch.onnx.export(
            tower, (example_inputs[name],), input_names=["input"], verbose=False
        )
        assert program is not None
        _save_graph(program.model_proto.SerializeToString(), output_directory / f"{name}.onnx")


def _save_graph(graph: bytes, path: Path) -> None:
    """Write `graph` to `path`, with weights prepacked for this CPU in a memory-mappable file.

    A CPU with another instruction set repacks the weights at load time.
    """
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    add_entry = options.add_session_config_entry
    add_entry("session.optimized_model_external_initializers_file_name", f"{path.name}.data")
    add_entry("session.save_external_prepacked_constant_initializers", "1")
    onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


if __name__ == "__main__":
    export_graphs(Path(sys.argv[1]), Path(sys.argv[2]))
