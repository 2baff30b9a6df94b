"""The core on a large synthetic catalog, against faiss and Qdrant. All run on one thread."""

import shutil
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import qdrant
from benchmarks.common.catalogs import OUTPUT_DIRECTORY
from benchmarks.common.timing import time_call
from benchmarks.performance.core.ranking import measure_reranking, measure_single_queries
from benchmarks.performance.core.turns import measure_long_session, measure_turn
from benchmarks.performance.core.workload import Workload


def run_benchmark(data_directory: Path, size: int, with_qdrant: bool) -> None:
    workload = Workload(data_directory, size)
    dim = len(workload.catalog.projection.embedding_mean)
    quantizer = faiss.ScalarQuantizer.QT_8bit
    flat_index = faiss.IndexScalarQuantizer(dim, quantizer, faiss.METRIC_INNER_PRODUCT)
    flat_index.train(np.vstack(list(islice(workload.iter_batches(), 8))))
    for batch in workload.iter_batches():
        flat_index.add(batch)
    shard, directory = None, OUTPUT_DIRECTORY / "shard"
    if with_qdrant:
        shutil.rmtree(directory, ignore_errors=True)
        build_ms, shard = time_call(
            lambda: qdrant.create_shard(directory, workload.iter_batches(), dim, use_hnsw=True)
        )
        print(f"Qdrant built its index of {size:,} in {build_ms / 1000:.0f} s", flush=True)
    with threadpool_limits(1):
        measure_turn(workload, flat_index)
        measure_long_session(workload)
        if shard is not None:
            measure_reranking(workload, shard)
        measure_single_queries(workload, flat_index, shard)
    shutil.rmtree(directory, ignore_errors=True)
