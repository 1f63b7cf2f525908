"""Block: a tree of layers with their parameters."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Callable
from typing import Any

from ... import ndarray as nd
from ..._files import local_path, replacing, together
from ..parameter import Parameter, ParameterDict
from ..parameter.collection import named_arrays, restore
from ..parameter.single import DEFAULT_INIT, Contexts
from ..utils import HookHandle
from . import structure
from .naming import _BlockScope
from .summary import summarize


def _holds_other_block(value: Any, children: set[int]) -> bool:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(_holds_other_block(item, children) for item in items)
    return isinstance(value, Block) and id(value) not in children


class Block:
    """A layer or a model. A subclass defines ``forward``.

    A Block that is assigned as an attribute becomes a child. Make children inside
    ``with self.name_scope():`` to have their names start with this block's ``prefix``.
    Passing another block's ``params`` shares those.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._empty_prefix = prefix == ""
        self._prefix, self._params = _BlockScope.create(prefix, params, self._alias())
        self._name = self._prefix.removesuffix("_")
        self._scope = _BlockScope(self)
        self._children: dict[str, Any] = {}
        self._reg_params: dict[str, Parameter] = {}
        self._forward_pre_hooks: dict[Any, Callable[..., Any]] = {}
        self._forward_hooks: dict[Any, Callable[..., Any]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if isinstance(old, Block | Parameter) and not isinstance(value, type(old)):
            raise TypeError(
                f"{name!r} is a {type(old).__name__}, and cannot become a {type(value).__name__}"
            )
        if isinstance(value, Block | Parameter) and "_reg_params" not in vars(self):
            raise AttributeError(f"call super().__init__() before assigning {name!r}")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            registered = self._reg_params.setdefault(name, value)
            if registered is not value:
                raise AssertionError(
                    f"the parameter {name!r} cannot be replaced. To share one, pass params= to "
                    "the constructor; to change its value, call set_data."
                )
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if hasattr(self._scope, "_block"):
            self._complete_inherited_state()

    def _complete_inherited_state(self) -> None:
        """Add what a block lacks that was pickled by some release of MXNet 1.x."""
        own = vars(self)
        counter, self._scope = self._scope._counter, _BlockScope(self)
        self._scope._counter = counter
        for name in ("_reg_params", "_forward_pre_hooks", "_forward_hooks"):
            own.setdefault(name, {})
        self._reg_params |= {name: p for name, p in own.items() if isinstance(p, Parameter)}
        if isinstance(self._children, list):
            names = {id(value): name for name, value in own.items()}
            self._children = {names.get(id(c), str(i)): c for i, c in enumerate(self._children)}

    def __repr__(self) -> str:
        lines = "".join(f"\n({key}): {child!r}" for key, child in self._children.items())
        indented = lines.replace("\n", "\n  ")
        return f"{type(self).__name__}({indented}\n)" if lines else type(self).__name__

    def _alias(self) -> str:
        """The word that automatic prefixes start with."""
        return type(self).__name__.lower()

    @property
    def prefix(self) -> str:
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix without its final underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """This block's own parameters, without its children's."""
        return self._params

    def name_scope(self) -> _BlockScope:
        """Return a ``with`` block in which new blocks are named after this one."""
        return self._scope

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Adopt a block that is not an attribute. By default it is known by its position."""
        self._children[str(len(self._children)) if name is None else name] = block

    def _warn_of_unregistered_blocks(self) -> None:
        children = set(map(id, self._children.values()))
        for name, value in vars(self).items():
            if isinstance(value, list | tuple | dict) and _holds_other_block(value, children):
                warnings.warn(
                    f"{type(self).__name__}.{name} holds blocks that will be neither initialized "
                    "nor trained. Put them in an nn.Sequential, or call register_child.",
                    stacklevel=3,
                )

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """Return the parameters of the whole tree, or those whose names match an expression."""
        self._warn_of_unregistered_blocks()
        found = ParameterDict(self._params.prefix)
        found.update({n: p for n, p in self.params.items() if re.match(select or "", n)})
        for child in self._children.values():
            found.update(child.collect_params(select))
        return found

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Return the parameters by their paths of attributes, such as "features.0.weight"."""
        path = prefix and f"{prefix}."
        found = {path + name: parameter for name, parameter in self._reg_params.items()}
        for name, child in self._children.items():
            found |= child._collect_params_with_prefix(path + name)
        return found

    def save_parameters(self, filename: Any, deduplicate: bool = False) -> None:
        """Write the values by their paths, so that a model of the same structure can load them.

        With ``deduplicate`` a shared parameter is written under one path only.
        """
        paths = self._collect_params_with_prefix()
        last_path = {parameter: path for path, parameter in paths.items()}
        chosen = last_path.values() if deduplicate else paths
        nd.save(filename, {path: paths[path]._reduce() for path in chosen})

    def load_parameters(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read a file from ``save_parameters``, ``save_params`` or ``export``."""
        options = ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        self._restore(nd.load(filename), filename, *options)

    def load_dict(
        self,
        param_dict: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Take values from a dict. The options are those of ``ParameterDict.load_dict``."""
        options = ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        self._restore(param_dict, "the dict", *options)

    def _restore(self, saved: Any, source: Any, *options: Any) -> None:
        arrays = named_arrays(saved, source)
        by_name = dict(self.collect_params().items())
        by_suffix = {name.removeprefix(self.prefix): p for name, p in by_name.items()}
        namings = self._collect_params_with_prefix(), by_suffix, by_name
        best = max(namings, key=lambda names: len(names.keys() & arrays.keys()))
        restore(best, arrays, source, *options)

    def save_params(self, filename: Any) -> None:
        """Write the values by their names, less this block's prefix. Deprecated."""
        warnings.warn("save_params is deprecated: use save_parameters or export", stacklevel=2)
        self.collect_params().save(filename, self.prefix)

    def load_params(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The deprecated name of ``load_parameters``."""
        warnings.warn("load_params is deprecated: use load_parameters", stacklevel=2)
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def save(self, prefix: Any) -> None:
        """Write the structure to ``prefix-model.json``, the values to ``prefix-model.params``."""
        values, layout = (f"{os.fspath(prefix)}-model.{end}" for end in ("params", "json"))
        with together(values, layout):
            self.save_parameters(values)
            with replacing(layout) as file:
                file.write(json.dumps(structure.describe(self)).encode())

    def load(self, prefix: Any) -> None:
        """Read what ``save`` wrote into a model that was built in the same way, whatever its names.

        The blocks that were hybridized then are so again.
        """
        saved = json.loads(local_path(f"{os.fspath(prefix)}-model.json").read_bytes())
        for block, entry in list(structure.match(self, saved)):
            structure.adopt(block, entry)
        self.load_parameters(f"{os.fspath(prefix)}-model.params")

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Have ``callback(name, operator, handle)`` see each result inside the hybridized blocks.

        The names are bytes, and ``NDArray(handle)`` is the array. ``monitor_all`` adds the inputs.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Have ``hook(block, inputs)`` called before each ``forward``."""
        (handle := HookHandle()).attach(self._forward_pre_hooks, hook)
        return handle

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Have ``hook(block, inputs, output)`` called after each ``forward``."""
        (handle := HookHandle()).attach(self._forward_hooks, hook)
        return handle

    def apply(self, fn: Callable[[Block], Any]) -> Block:
        """Call a function on every block of the tree, children first, and return this one."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def initialize(
        self,
        init: Any = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialize the whole tree, by ``init`` where a parameter has no initializer."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Have the HybridBlocks of the tree run as compiled graphs, or eagerly again."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Change the dtype of the whole tree's parameters."""
        for part in (*self._children.values(), *self.params.values()):
            part.cast(dtype)

    def summary(self, *inputs: Any) -> None:
        """Print each layer's output shape and number of parameters, for the given inputs."""
        print(summarize(self, inputs))

    def __call__(self, *args: Any) -> Any:
        # The copies let a hook detach itself.
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        output = self.forward(*args)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output from arrays."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")
