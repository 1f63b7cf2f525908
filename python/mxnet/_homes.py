"""Programs import many names from the module that holds them in MXNet, which here is another.

Each module of the table finds those names where they really are, on first use.
"""

import importlib
import sys
from typing import Any

# Where the things are that MXNet's modules import for their own use, and users then take from them.
_COMMON = (
    *("", "base", "util", "gluon", "gluon.nn", "gluon.utils", "gluon.contrib.nn", "gluon.rnn"),
    *("image", "io", "initializer", "metric", "model", "optimizer", "executor_manager", "ndarray"),
    *("symbol", "ndarray.sparse", "gluon.data", "gluon.contrib.estimator", "gluon.loss"),
)
_IMPORTED = {
    "autograd": "Symbol",
    "executor": "ndarray py_str",
    "executor_manager": "nd cpu DataDesc",
    "gluon.block": "MXNetError symbol ndarray initializer Symbol NDArray Parameter ParameterDict "
    "DeferredInitializationError HookHandle is_np_array np_shape np_array load_json",
    "gluon.contrib.estimator.estimator": "TrainBegin EpochBegin BatchBegin BatchEnd EpochEnd "
    "TrainEnd split_and_load",
    "gluon.contrib.estimator.event_handler": "CompositeEvalMetric EvalMetric",
    "gluon.contrib.rnn.rnn_cell": "BidirectionalCell SequentialRNNCell HybridRecurrentCell",
    "gluon.data.dataloader": "context is_np_shape is_np_array",
    "gluon.data.dataset": "ndarray",
    "gluon.data.vision.datasets": "dataset download check_sha1 image recordio base is_np_array",
    "gluon.data.vision.transforms": "is_np_array",
    "gluon.loss": "ndarray is_np_array",
    "gluon.model_zoo.model_store": "download replace_file base",
    **{
        f"gluon.model_zoo.vision.{family}": "cpu base HybridBlock HybridConcurrent"
        for family in (
            "alexnet",
            "densenet",
            "inception",
            "mobilenet",
            "resnet",
            "squeezenet",
            "vgg",
        )
    },
    "gluon.nn.basic_layers": "Block nd sym is_np_array",
    "gluon.nn.conv_layers": "symbol Activation is_np_array",
    "gluon.parameter": "MXNetError symbol ndarray initializer context Context cpu autograd "
    "shape_is_known is_np_shape is_np_array",
    "gluon.rnn.rnn_cell": "symbol ndarray Block HybridBlock LeakyReLU",
    "gluon.utils": "ndarray",
    "image": "nd io recordio",
    "image.detection": "nd io RandomOrderAug ColorJitterAug LightingAug ColorNormalizeAug "
    "ResizeAug ForceResizeAug CastAug HueJitterAug RandomGrayAug fixed_crop Augmenter",
    "image.image": "nd io recordio",
    "initializer": "random ndarray",
    "io.io": "NDArray CSRNDArray array",
    "model": "nd sym Context Uniform get_updater DataParallelExecutorManager DataDesc",
    "module.base_module": "ndarray cpu DataDesc DataIter",
    "module.module": "Uniform zeros",
    "ndarray.op": "CachedOp",
    "ndarray.sparse": "Context current_context NDArray",
    "optimizer.optimizer": "NDArray zeros maximum array multiply",
    "rnn": "symbol init ndarray save_checkpoint load_checkpoint DataIter DataBatch DataDesc",
    "test_utils": "use_np getenv setenv get_cuda_compute_capability",
}
# These modules define in MXNet what their whole package offers.
_PACKAGES = {
    "ndarray.ndarray": "ndarray",
    "ndarray.utils": "ndarray",
    "numpy.multiarray": "numpy",
    "symbol.symbol": "symbol",
}
# What 2.0 has moved, as {new home: [(present one, names)]}. "new=old" gives another name too.
_MOVED = {
    "gluon.nn": (
        ("gluon.contrib.nn", "Concatenate=Concurrent HybridConcatenate=HybridConcurrent Identity"),
        ("gluon.contrib.nn", "PixelShuffle1D PixelShuffle2D PixelShuffle3D SyncBatchNorm"),
        ("gluon.contrib.cnn", "DeformableConvolution ModulatedDeformableConvolution"),
    ),
    "gluon.rnn": (
        ("gluon.contrib.rnn", "LSTMPCell VariationalDropoutCell"),
        ("gluon.contrib.rnn.rnn_cell", "dynamic_unroll"),
        (
            "gluon.contrib.rnn",
            " ".join(f"Conv{n}D{kind}Cell" for n in "123" for kind in ("RNN", "LSTM", "GRU")),
        ),
    ),
    "gluon.data": (("gluon.contrib.data", "IntervalSampler"),),
    "symbol": (("symbol", "fromjson=load_json"),),
    "test_utils": (
        ("test_utils", "default_device=default_context set_default_device=set_default_context"),
    ),
}
# Modules that are others under a second name.
_ALIASES = {
    **{f"amp{part}": f"contrib.amp{part}" for part in ("", ".amp", ".lists", ".loss_scaler")},
    **{f"ndarray.numpy{part}": f"numpy{part}" for part in ("", ".linalg", ".random")},
    **{
        f"ndarray.numpy_extension{part}": f"numpy_extension{part}"
        for part in ("", ".image", ".random")
    },
    "gluon.rnn.conv_rnn_cell": "gluon.contrib.rnn.conv_rnn_cell",
    "symbol.numpy_extension.image": "numpy_extension.image",
    **{
        f"numpy.{part}": "numpy"
        for part in ("arrayprint", "function_base", "io", "stride_tricks", "utils")
    },
}


def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}".removesuffix("."))


def _fall_back(name: str, sources: tuple[str, ...], wanted: str | None) -> None:
    module = _module(name)
    own_search = vars(module).get("__getattr__")

    def find(attribute: str) -> Any:
        if not attribute.startswith("__") and (wanted is None or attribute in wanted.split()):
            for source in map(_module, sources):
                if attribute in vars(source):
                    return vars(source)[attribute]
        if own_search is not None:
            return own_search(attribute)
        raise AttributeError(f"module {module.__name__!r} has no attribute {attribute!r}")

    module.__getattr__ = find


def install() -> None:
    for name, wanted in _IMPORTED.items():
        _fall_back(name, _COMMON, wanted)
    for name, package in _PACKAGES.items():
        _fall_back(name, (package,), None)
    for name, sources in _MOVED.items():
        for source, names in sources:
            for new, _, old in (entry.partition("=") for entry in names.split()):
                setattr(_module(name), new, getattr(_module(source), old or new))
    for alias, name in _ALIASES.items():
        parent, _, last = alias.rpartition(".")
        sys.modules[f"{__package__}.{alias}"] = module = _module(name)
        vars(_module(parent)).setdefault(last, module)
