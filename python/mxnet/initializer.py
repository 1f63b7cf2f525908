"""Ways to choose the first values of parameters."""

from __future__ import annotations

import json
import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import ndarray as nd
from . import registry
from ._docstrings import Documented
from .ndarray import NDArray

Fill = Callable[[str, NDArray], None]
# An Initializer, its name, or any function that fills an array.
InitializerLike = str | Callable[..., Any]

# Which method fills a parameter that has no initializer of its own. The first match counts.
_METHOD_BY_SUFFIX = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "min": "_init_zero",
    "max": "_init_one",
    "moving_mean": "_init_zero",
    "moving_var": "_init_one",
    "moving_inv_var": "_init_zero",
    "moving_avg": "_init_zero",
}


class InitDesc(str):
    """A parameter's name, with its attributes and the initializer of the whole model.

    Args:
        name: The name.
        attrs: The attributes of its variable. "__init__" there names its own initializer.
        global_init: The initializer of the whole model.
    """

    attrs: dict[str, Any]
    global_init: Initializer | None

    def __new__(
        cls, name: str, attrs: dict[str, Any] | None = None, global_init: Initializer | None = None
    ) -> InitDesc:
        description = super().__new__(cls, name)
        description.attrs, description.global_init = attrs or {}, global_init
        return description


def _implied_by_plain_name(name: str) -> Any:
    """Before attributes, some layers were known by how their names begin."""
    if name.startswith("stn_loc") and name.endswith(("weight", "bias")):
        # A spatial transformer starts as the identity.
        return Constant([1, 0, 0, 0, 1, 0]) if name.endswith("bias") else "zeros"
    return "bilinear" if name.startswith("upsampling") else None


def _root_mean_square(arr: NDArray) -> str:
    return str(np.sqrt(np.mean(np.square(arr.asnumpy(), dtype=np.float64))))


def _as_lists(values: Any) -> Any:
    return np.asarray(values).tolist()


class Initializer(Documented):
    """Fills arrays in place. A subclass defines ``_init_weight``.

    Args:
        **kwargs: A subclass's settings, which ``dumps`` records.
    """

    # For subclasses that never call this constructor.
    _verbose = False

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Initializer:
        """Have each array logged as it is filled, and return this initializer.

        Args:
            verbose: Whether to log.
            print_func: Describes an array. By default its root mean square.
        """
        self._verbose, self._print_func = verbose, print_func or _root_mean_square
        return self

    def dumps(self) -> str:
        """Return the JSON text from which ``create`` makes an equal initializer."""
        # Arrays become lists only now, since most are never written out.
        self._kwargs = json.loads(json.dumps(self._kwargs, default=_as_lists))
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Initializer) and self.dumps() == other.dumps())

    def __hash__(self) -> int:
        return hash(type(self).__name__.lower())

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill ``arr`` by its ``__init__`` attribute or, without one, by how its name ends."""
        if not isinstance(desc, InitDesc):
            desc = InitDesc(desc, {"__init__": _implied_by_plain_name(desc)})
        if desc.global_init is None:
            desc.global_init = self
        if own := desc.attrs.get("__init__"):
            create(own)._init_weight(desc, arr)
        else:
            methods = (method for end, method in _METHOD_BY_SUFFIX.items() if desc.endswith(end))
            getattr(self, next(methods, "_init_default"))(desc, arr)
        if self._verbose:
            logging.info("Initialized %s: %s", desc, self._print_func(arr))

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        height, width = arr.shape[2:]
        reach = math.ceil(width / 2)
        centre = reach - (1 + reach % 2) / 2
        tent = 1 - abs(np.arange(max(height, width)) - centre) / reach
        arr[:] = np.broadcast_to(np.outer(tent[:height], tent[:width]), arr.shape)

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ValueError(
            f"the name {name!r} does not say how to initialize it. End it in weight, bias, gamma "
            "or beta, or give the variable an initializer with init=."
        )


register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


class Load:
    """Takes saved values.

    Args:
        param: A dict of arrays by name, or a ``.params`` file.
        default_init: The initializer of the parameters that are not there.
        verbose: Log each parameter.
    """

    def __init__(
        self,
        param: str | Mapping[str, NDArray],
        default_init: Fill | None = None,
        verbose: bool = False,
    ) -> None:
        arrays: Any = param if isinstance(param, Mapping) else nd.load(param)
        self.param = {re.sub("^(arg|aux):", "", name): arrays[name] for name in arrays}
        self.default_init = default_init
        self.verbose = verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        saved = self.param.get(name)
        if saved is None:
            if self.default_init is None:
                raise AssertionError(f"{name!r} was not saved, and there is no default_init")
            self.default_init(name, arr)
        elif saved.shape == arr.shape:
            saved.copyto(arr)
        else:
            raise AssertionError(f"{name!r} has shape {arr.shape}, but was saved as {saved.shape}")
        if self.verbose:
            logging.info("Initialized %s: %s", name, "default" if saved is None else "loaded")


class Mixed:
    """Chooses an initializer by a parameter's name.

    Args:
        patterns: Regular expressions, of which the first that matches counts.
        initializers: One for each pattern.
    """

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Fill]) -> None:
        if len(patterns) != len(initializers):
            raise AssertionError(f"{len(patterns)} patterns, but {len(initializers)} initializers")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, fill in self.map:
            if pattern.match(name):
                return fill(name, arr)
        raise ValueError(f"no pattern matches {name!r}. End the list with '.*' to catch the rest.")


def _draw(distribution: str, scale: float, shape: tuple[int, ...], like: NDArray) -> NDArray:
    if distribution == "uniform":
        return nd.random.uniform(-scale, scale, shape, ctx=like.context)
    return nd.random.normal(0, scale, shape, ctx=like.context)


def _check_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}")


@register
@alias("zeros")
class Zero(Initializer):
    """All zeros.

    Args:
        **kwargs: Only recorded, for ``dumps``.
    """

    _init_weight = Initializer._init_zero


@register
@alias("ones")
class One(Initializer):
    """All ones.

    Args:
        **kwargs: Only recorded, for ``dumps``.
    """

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """Fills with a given value.

    Args:
        value: A number, or an array that broadcasts to the parameter's shape.
    """

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = self.value


@register
class Uniform(Initializer):
    """Uniform random numbers around zero.

    Args:
        scale: Their bound on both sides.
    """

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _draw("uniform", self.scale, arr.shape, arr).copyto(arr)


@register
class Normal(Initializer):
    """Normal random numbers around zero.

    Args:
        sigma: Their standard deviation.
    """

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _draw("normal", self.sigma, arr.shape, arr).copyto(arr)


@register
class Orthogonal(Initializer):
    """A random matrix, of the first axis by the rest, whose singular values are all equal.

    Args:
        scale: That value.
        rand_type: Whether it is derived from "uniform" or from "normal" numbers.
    """

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        self.rand_type = rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _check_choice("rand_type", self.rand_type, "uniform", "normal")
        noise = _draw(self.rand_type, 1, (len(arr), arr.size // len(arr)), arr).asnumpy()
        left, _, right = np.linalg.svd(noise, full_matrices=False)
        arr[:] = self.scale * (left @ right).reshape(arr.shape)


@register
class Xavier(Initializer):
    """Random numbers of the scale ``sqrt(magnitude / fan)`` (Glorot and Bengio, 2010).

    Args:
        rnd_type: The scale is the bound of a "uniform" draw, or the deviation of a "gaussian" one.
        factor_type: The fan is that of the inputs, "in", of the outputs, "out", or their "avg".
        magnitude: The numerator.

    Example:
        >>> net = mx.gluon.nn.Dense(100, in_units=200)
        >>> net.initialize(mx.init.Xavier())
        >>> bool(net.weight.data().abs().max() <= (3 / 150) ** 0.5)
        True
    """

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ValueError(f"Xavier needs two axes or more, but {name!r} has shape {arr.shape}")
        inward, outward = arr.size / arr.shape[0], arr.size / arr.shape[1]
        fans = {"in": inward, "out": outward, "avg": (inward + outward) / 2}
        _check_choice("factor_type", self.factor_type, *fans)
        _check_choice("rnd_type", self.rnd_type, "uniform", "gaussian")
        scale = math.sqrt(self.magnitude / fans[self.factor_type])
        _draw(self.rnd_type, scale, arr.shape, arr).copyto(arr)


@register
class MSRAPrelu(Xavier):
    """Normal numbers scaled for rectifiers (He et al., 2015).

    Args:
        factor_type: The fan is that of the inputs, "in", of the outputs, "out", or their "avg".
        slope: The rectifier's slope below zero.
    """

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope * slope))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """The kernel with which a transposed convolution interpolates.

    Args:
        **kwargs: Only recorded, for ``dumps``.
    """

    _init_weight = Initializer._init_bilinear


@register
class LSTMBias(Initializer):
    """The bias of an LSTM: zeros, except for the forget gate.

    Args:
        forget_bias: The value for that gate.
    """

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        gate = len(arr) // 4
        arr[:] = 0
        arr[gate : 2 * gate] = self.forget_bias


@register
class FusedRNN(Initializer):
    """Fills the packed parameters of the ``RNN`` operator, one gate's matrix or bias at a time.

    Args:
        init: The initializer of each matrix, or None for that of the whole model.
        num_hidden: The size of the states.
        num_layers: The number of layers.
        mode: "lstm", "gru", "rnn_tanh" or "rnn_relu".
        bidirectional: Whether each layer also runs backwards.
        forget_bias: The bias of an LSTM's forget gate.
    """

    def __init__(
        self,
        init: Initializer | str | None,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        self._init = None if init is None else create(init)
        super().__init__(init=self._init and self._init.dumps(), num_hidden=num_hidden)
        self._kwargs |= {"num_layers": num_layers, "mode": mode}
        self._kwargs |= {"bidirectional": bidirectional, "forget_bias": forget_bias}

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _, hidden, layers, mode, bidirectional, forget_bias = self._kwargs.values()
        gates, directions = {"lstm": 4, "gru": 3}.get(mode, 1), 1 + bool(bidirectional)
        # Each direction of each layer has a matrix for its input and one for its state.
        deeper = [directions * hidden, hidden] * directions * (layers - 1)
        biases = 2 * directions * layers
        first = (arr.size // (gates * hidden) - sum(deeper) - biases) // directions - hidden
        shapes: list[tuple[int, ...]] = [(hidden, n) for n in [first, hidden] * directions + deeper]
        fill, start = self._init or name.global_init, 0
        for shape in shapes + [(hidden,)] * biases:
            for gate in range(gates):
                part = arr[start : start + math.prod(shape)].reshape(shape)
                start += part.size
                if (mode, gate, len(shape)) == ("lstm", 1, 1):
                    part[:] = forget_bias
                else:
                    fill(InitDesc(f"{name}_{'bias' if len(shape) == 1 else 'weight'}"), part)
