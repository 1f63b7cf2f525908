"""Programs import many names from the module that holds them in MXNet, which here is another.

Each module of the table finds those names where they really are, on first use.
"""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import _absent
from ._unsupported import refusal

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
_KEYS = (
    "check_boolean_array_dimension get_indexing_dispatch_code get_oshape_of_gather_nd_op "
    "indexing_key_expand_implicit_axes"
)
# Names that are in one other module here, as {their home in MXNet: (that module, names)}.
_ELSEWHERE = {
    "gluon.data.dataloader": (
        "gluon.data.queues",
        "ConnectionWrapper Queue SimpleQueue fetcher_loop_v1 rebuild_ndarray rebuild_np_ndarray "
        "reduce_np_ndarray worker_loop_v1",
    ),
    "gluon.data.sampler": ("gluon.data", "IntervalSampler"),
    "gluon.nn.basic_layers": ("gluon.nn", "Concatenate HybridConcatenate Identity SyncBatchNorm"),
    "gluon.nn.conv_layers": (
        "gluon.nn",
        "DeformableConvolution ModulatedDeformableConvolution PixelShuffle1D PixelShuffle2D "
        "PixelShuffle3D",
    ),
    "gluon.rnn.rnn_cell": ("gluon.rnn", "LSTMPCell VariationalDropoutCell dynamic_unroll"),
    "numpy.fallback": ("numpy", "interp rollaxis"),
    "numpy.fallback_linalg": ("numpy.linalg", "matrix_rank qr"),
    "ndarray": ("ndarray.keys", _KEYS),
    "ndarray.ndarray": ("dlpack", "DLContext DLDataType DLManagedTensor DLTensor"),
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
_OPTIMIZERS = """adabelief adadelta adagrad adamW adamax dcasgd ftml ftrl lamb lans lars nadam nag
    rmsprop sgld signum"""
# Modules that mxrt lacks, and the one that has their names.
_VIEWS = {
    **{f"optimizer.{name}": "optimizer" for name in _OPTIMIZERS.split()},
    "gluon.data.vision.transforms.image": "gluon.data.vision.transforms",
    "ndarray.numpy_extension.control_flow": "numpy_extension",
    "numpy.set_functions": "numpy",
    "numpy.type_functions": "numpy",
}
_DISTRIBUTIONS = """bernoulli beta binomial categorical cauchy chi2 dirichlet distribution
    divergence exp_family exponential fishersnedecor gamma geometric gumbel half_cauchy half_normal
    independent laplace multinomial multivariate_normal negative_binomial normal one_hot_categorical
    pareto poisson relaxed_bernoulli relaxed_one_hot_categorical studentT transformed_distribution
    uniform weibull"""
_VIEWS_OF_PROBABILITY = {
    "distributions": "",
    **{f"distributions.{name}": "" for name in _DISTRIBUTIONS.split()},
    "distributions.constraint": ".constraint",
    "block.stochastic_block": ".block",
    "transformation.domain_map": ".transformation",
    "transformation.transformation": ".transformation",
}
_NOTHING = object()


def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}".removesuffix("."))


def _module_or_new(name: str) -> Any:
    """An empty one is made if there is none, along with its parents."""
    full_name, (parent, _, last) = f"{__package__}.{name}", name.rpartition(".")
    if full_name in sys.modules or not name:
        return _module(name)
    owner = _module_or_new(parent)
    is_package = hasattr(owner, "__path__") and parent not in _ALIASES
    if is_package and importlib.util.find_spec(full_name):
        return _module(name)
    sys.modules[full_name] = module = ModuleType(full_name)
    vars(owner).setdefault(last, module)
    return module


def _search_also(module: Any, search: Callable[[str], Any]) -> None:
    """``search`` is asked for each attribute that the module lacks, and may answer _NOTHING."""
    own_search = vars(module).get("__getattr__")

    def find(attribute: str) -> Any:
        if not attribute.startswith("__") and (found := search(attribute)) is not _NOTHING:
            return found
        if own_search is not None:
            return own_search(attribute)
        raise AttributeError(f"module {module.__name__!r} has no attribute {attribute!r}")

    module.__getattr__ = find


def _fall_back(name: str, sources: tuple[str, ...], wanted: str | None) -> None:
    def search(attribute: str) -> Any:
        if wanted is None:
            return getattr(_module(sources[0]), attribute, _NOTHING)
        modules = map(_module, sources) if attribute in wanted.split() else ()
        return next((vars(m)[attribute] for m in modules if attribute in vars(m)), _NOTHING)

    _search_also(_module_or_new(name), search)


def _refuse(place: str, entries: _absent.Entries) -> None:
    name, _, class_name = place.partition(":")

    def search(attribute: str) -> Any:
        label = ".".join(filter(None, ("mx", name, class_name, attribute)))
        found = (refusal(label, advice) for own, advice in entries if attribute in own.split())
        return next(found, _NOTHING)

    if not class_name:
        return _search_also(_module_or_new(name), search)
    for attribute in " ".join(own for own, _ in entries).split():
        setattr(getattr(_module(name), class_name), attribute, search(attribute))


def install() -> None:
    for name, wanted in _IMPORTED.items():
        _fall_back(name, _COMMON, wanted)
    for name, (source, wanted) in _ELSEWHERE.items():
        _fall_back(name, (source,), wanted)
    for name, sources in _MOVED.items():
        for source, names in sources:
            for new, _, old in (entry.partition("=") for entry in names.split()):
                setattr(_module(name), new, getattr(_module(source), old or new))
    for alias, name in _ALIASES.items():
        parent, _, last = alias.rpartition(".")
        sys.modules[f"{__package__}.{alias}"] = module = _module(name)
        vars(_module(parent)).setdefault(last, module)
    for name, package in (_PACKAGES | _VIEWS).items():
        _fall_back(name, (package,), None)
    for place, entries in _absent.ABSENT.items():
        _refuse(place, entries)


def install_for_probability() -> None:
    for name, source in _VIEWS_OF_PROBABILITY.items():
        _fall_back(f"gluon.probability.{name}", (f"gluon.probability{source}",), None)
    for place, entries in _absent.ABSENT_FROM_PROBABILITY.items():
        _refuse(place, entries)
