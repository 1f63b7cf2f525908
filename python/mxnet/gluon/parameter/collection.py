"""Parameters by name."""

from __future__ import annotations

import re
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from ... import initializer
from ... import ndarray as nd
from ..._docstrings import shares_arguments
from ..._dtypes import as_dtype
from ..._typing import FileName
from ...base import CheckError
from ...context import Context, takes_device
from ...initializer import InitializerLike
from ...ndarray import NDArray
from ..utils import _brief_print_list
from .single import DEFAULT_INIT, Constant, Contexts, Parameter, clear


def named_arrays(arrays: Any, source: Any) -> dict[str, NDArray]:
    """Drop the "arg:" and "aux:" that an exported model has before its names."""
    if not isinstance(arrays, Mapping) and len(arrays) > 0:
        raise ValueError(f"{source} holds arrays without names, so they are not parameters")
    return {re.sub("^(arg|aux):", "", name): arrays[name] for name in arrays}


def restore(
    parameters: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    source: Any,
    ctx: Contexts,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Load arrays into the parameters of the same names. If one does not fit, none is changed."""
    matches = {parameters[name]: arrays[name] for name in arrays if name in parameters}
    # A shared parameter has several names, of which one is enough.
    missing = [name for name, parameter in parameters.items() if parameter not in matches]
    if missing and not allow_missing:
        raise AssertionError(
            f"{source} lacks {_brief_print_list(missing)}; it has {_brief_print_list(arrays)}. "
            "To load the rest, pass allow_missing=True."
        )
    extra = [name for name in arrays if name not in parameters]
    if extra and not ignore_extra:
        raise CheckError(
            f"{source} has {_brief_print_list(extra)}, which the model does not. "
            "To skip those, pass ignore_extra=True."
        )
    for parameter, array in matches.items():
        parameter._check_loadable(array, ctx, cast_dtype)
    for parameter, array in matches.items():
        parameter._load_init(array, ctx, cast_dtype, dtype_source)


class SameNameError(AssertionError):
    """Two parameters of one collection have the same name."""


class ParameterDict:
    """Parameters by name, as ``Block.params`` and ``Block.collect_params`` return them.

    Args:
        prefix: What ``get`` puts before a name.
        shared: Another collection, in which ``get`` looks before it makes a parameter.
    """

    # The block whose `collect_params` made it.
    _owner: Any = None

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self._prefix, self._shared = prefix, shared
        self._params: dict[str, Any] = {}

    def __repr__(self) -> str:
        lines = "".join(f"  {parameter}\n" for parameter in self.values())
        return f"{self._prefix} (\n{lines})".lstrip()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_owner": None}

    def __getitem__(self, key: str) -> Parameter:
        return self._params[key] if key in self._params else self._by_path()[key]

    def _by_path(self) -> dict[str, Parameter]:
        """Its parameters under the keys that MXNet 2.0 gives them."""
        if self._owner is None:
            return {name.removeprefix(self._prefix): p for name, p in self.items()}
        held = set(self.values())
        return {path: p for path, p in self._owner._parameters_by_path().items() if p in held}

    def _adopt(self, attribute: str, parameter: Parameter) -> None:
        """Take in a parameter that was only assigned to a block, and name it like the others."""
        if parameter not in self.values():
            if not parameter._is_renamed:
                parameter.name, parameter._var = self._prefix + attribute, None
                parameter._is_renamed = True
            self._params[parameter.name] = parameter

    def _replace(self, old: Parameter, new: Parameter) -> None:
        self._params = {name: p for name, p in self.items() if p is not old}
        if not new._is_loose:
            self._params[new.name] = new

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        return True  # also when it is empty, as in 1.9.1

    def __contains__(self, key: str) -> bool:
        return key in self._params

    def items(self) -> ItemsView[str, Parameter]:
        """Return the (name, parameter) pairs."""
        return self._params.items()

    def keys(self) -> KeysView[str]:
        """Return the names."""
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        """Return the parameters."""
        return self._params.values()

    @property
    def prefix(self) -> str:
        """What ``get`` puts before a name."""
        return self._prefix

    def _get_impl(self, name: str) -> Any:
        if name not in self and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """Return a parameter, which is made if it is new.

        Args:
            name: Its name, without the prefix.
            **kwargs: The arguments of ``Parameter``. If it exists they must agree with it, and fill
                in what it leaves open.
        """
        name = self._prefix + name
        parameter = self._get_impl(name)
        if parameter is None:
            self.update({name: Parameter(name, **kwargs)})
            return self._params[name]
        for key, wanted in kwargs.items():
            held = getattr(parameter, key, None)
            if wanted is None:
                continue
            if key == "shape":
                parameter.shape = np.ravel(wanted).tolist()
            elif held is None:
                setattr(parameter, key, wanted)
            elif as_dtype(held) != as_dtype(wanted) if key == "dtype" else held != wanted:
                raise AssertionError(f"Parameter {name!r} has {key}={held!r}, not {wanted!r}")
        return parameter

    def get_constant(self, name: str, value: Any = None) -> Constant:
        """Return a constant, which is made if it is new.

        Args:
            name: Its name, without the prefix.
            value: Its array. It may be left out if the constant exists.
        """
        name = self._prefix + name
        constant = self._get_impl(name)
        if constant is None:
            if value is None:
                raise KeyError(f"there is no constant {name!r}, and no value to make it from")
            self.update({name: Constant(name, value)})
            return self._params[name]
        if value is not None and not (
            isinstance(constant, Constant)
            and np.array_equal(constant.value, np.asarray(value, constant.value.dtype))
        ):
            raise AssertionError(f"{name!r} exists, and is not a constant of that value")
        return constant

    def update(self, other: ParameterDict | Mapping[str, Parameter]) -> None:
        """Add the parameters of another collection.

        Args:
            other: A ParameterDict, or a dict of Parameters.
        """
        for name, parameter in other.items():
            if self._params.setdefault(name, parameter) is not parameter:
                raise SameNameError(
                    f"two different parameters are called {name!r}. Give their blocks "
                    "different prefixes, or create those inside `with self.name_scope():`."
                )
            parameter._is_loose = parameter._is_loose and parameter._is_renamed

    @takes_device
    def initialize(
        self,
        init: InitializerLike = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give every parameter its first value.

        Args:
            init: The initializer of the parameters that have none of their own.
            ctx: The device, or a list of devices that each get a copy. By default the current one.
            verbose: Log each initialization.
            force_reinit: Replace values that exist already.
        """
        if verbose:
            init = initializer.create(init).set_verbosity(True)
        for parameter in self.values():
            parameter.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Clear every gradient."""
        clear(gradient for parameter in self.values() for gradient in parameter._grad or ())

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move every parameter to other devices.

        Args:
            ctx: A device, or a list of them.
        """
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """Return the devices that any parameter is on."""
        return list(dict.fromkeys(ctx for p in self.values() for ctx in p.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter.

        Args:
            name: The attribute, such as "grad_req" or "lr_mult".
            value: Its new value.
        """
        for parameter in self.values():
            setattr(parameter, name, value)

    def _without_prefix(self, prefix: str, error: type[Exception]) -> dict[str, Parameter]:
        if outside := [name for name in self if not name.startswith(prefix)]:
            raise error(
                f"the prefix {prefix!r} is missing from {_brief_print_list(outside)}. Create "
                "child blocks inside `with self.name_scope():`, or use save_parameters."
            )
        return {name.removeprefix(prefix): parameter for name, parameter in self.items()}

    def save(self, filename: FileName, strip_prefix: str = "") -> None:
        """Write the values to a file, by name.

        Args:
            filename: The file to write.
            strip_prefix: A start that all names have, and that is left out.
        """
        parameters = self._without_prefix(strip_prefix, ValueError)
        nd.save(filename, {name: parameter._reduce() for name, parameter in parameters.items()})

    def load(
        self,
        filename: FileName,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read the values from a file. If one does not fit, none is changed.

        Args:
            filename: A ``.params`` file.
            ctx: The device or devices for parameters that are on none yet. By default the CPU.
            allow_missing: Leave alone the parameters that have no saved value.
            ignore_extra: Pass over saved values that have no parameter.
            restore_prefix: What the saved names lack at their start.
            cast_dtype: Convert where a saved dtype differs, which is otherwise an error.
            dtype_source: Which dtype wins then: the "current" or the "saved" one.
        """
        tolerance = allow_missing, ignore_extra
        arrays = nd.load(filename)
        self.load_dict(arrays, ctx, *tolerance, restore_prefix, filename, cast_dtype, dtype_source)

    @shares_arguments(load)
    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: FileName | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Take the values from a dict. If one does not fit, none is changed.

        Args:
            param_dict: Arrays by name.
            filename: Where the dict came from, for error messages.
        """
        source = filename or "the dict"
        parameters = self._without_prefix(restore_prefix, AssertionError)
        arrays = named_arrays(param_dict, source)
        restore(
            parameters, arrays, source, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        )
