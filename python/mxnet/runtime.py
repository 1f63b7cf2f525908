"""What this installation can do, under the names of MXNet's build options."""

from collections import OrderedDict
from collections.abc import Callable
from typing import ClassVar

from . import _core


def _has_gpu() -> bool:
    return not _core.installation().problem


def _has_avx2() -> bool:
    return _core.instruction_set() != "baseline"


_FEATURES: dict[str, bool | Callable[[], bool]] = {
    "CUDA": _has_gpu,
    "CUDNN": _has_gpu,
    "NCCL": False,
    "CUDA_RTC": _has_gpu,
    "TENSORRT": False,
    "CPU_SSE": True,
    "CPU_SSE2": True,
    "CPU_SSE3": _has_avx2,
    "CPU_SSE4_1": _has_avx2,
    "CPU_SSE4_2": _has_avx2,
    "CPU_SSE4A": False,
    "CPU_AVX": _has_avx2,
    "CPU_AVX2": _has_avx2,
    "OPENMP": True,
    "SSE": False,
    "F16C": _has_avx2,
    "JEMALLOC": False,
    "BLAS_OPEN": True,
    "BLAS_ATLAS": False,
    "BLAS_MKL": False,
    "BLAS_APPLE": False,
    "LAPACK": False,
    "MKLDNN": True,
    "OPENCV": _core.can_decode_images,
    "CAFFE": False,
    "PROFILER": True,
    "DIST_KVSTORE": False,
    "CXX14": True,
    "INT64_TENSOR_SIZE": True,
    "SIGNAL_HANDLER": False,
    "DEBUG": False,
    "TVM_OP": False,
}


class Feature:
    """One capability. Those of CUDA are enabled if a GPU can be used on this machine."""

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def enabled(self) -> bool:
        # Not decided any sooner, since a child forked after the look for a GPU cannot use one.
        answer = _FEATURES[self.name]
        return answer() if callable(answer) else answer

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Return every feature, enabled or not."""
    return [Feature(name) for name in _FEATURES]


class Features(OrderedDict[str, Feature]):
    """The features by name. There is one instance."""

    instance: ClassVar["Features | None"] = None

    def __new__(cls) -> "Features":
        if cls.instance is None:
            cls.instance = super().__new__(cls)
            cls.instance.update((feature.name, feature) for feature in feature_list())
        return cls.instance

    def __repr__(self) -> str:
        return str(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Look up a feature, in upper or lower case."""
        if feature_name.upper() not in self:
            raise RuntimeError(f"there is no feature {feature_name!r}, only {', '.join(self)}")
        return self[feature_name.upper()].enabled
