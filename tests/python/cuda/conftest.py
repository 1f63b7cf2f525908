import json

import pytest

COUNTERS = """cudnn_executions cudnn_fused_executions cudnn_nondeterministic_executions
cudnn_reduced_precision_executions cudnn_executions_on_zeros cudnn_poolings cudnn_recurrences
cublas_matmuls cublas_bias_matmuls graph_launches misuses"""


@pytest.fixture
def check_apart(stand_ins, fresh_process):
    """Runs statements among the names of a test file, in a process with other settings.

    Returns the stand-ins' counts, the "free_bytes" at the end, and the "fallbacks" as text.
    """
    source = """
        import ctypes, json, os, runpy, sys
        import mxnet as mx
        sys.path.append(os.path.dirname(sys.argv[1]))
        exec(sys.argv[2], runpy.run_path(sys.argv[1]) | {"mx": mx, "gpu": mx.gpu()})
        mx.nd.waitall()
        count = ctypes.CDLL("libcuda.so.1").mxrt_test_counter
        counts = {name: count(name.encode()) for name in sys.argv[3].split()}
        counts["free_bytes"] = mx.context.gpu_memory_info()[0]
        print(json.dumps(counts | {"fallbacks": list(map(str, mx.profiler.fallbacks()))}))
    """

    def check_apart(file, statements, **variables):
        counts = json.loads(fresh_process(source, file, statements, COUNTERS, **variables))
        assert counts["misuses"] == 0
        return counts

    return check_apart
