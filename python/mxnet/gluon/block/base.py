"""Block: a tree of layers with their parameters."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ..._docstrings import Documented, shares_arguments
from ..._files import local_path, replacing, together
from ..._tracing import refuse
from ..._typing import DType, FileName
from ...context import takes_device
from ...initializer import InitializerLike
from ..parameter import Parameter, ParameterDict
from ..parameter.collection import SameNameError, named_arrays, restore
from ..parameter.single import DEFAULT_INIT, Contexts
from ..utils import HookHandle
from . import structure
from .naming import _BlockScope
from .summary import summarize

if TYPE_CHECKING:
    from ...ndarray import NDArray

# Whether an outer block's `collect_params` is running.
_collecting = ContextVar("collecting", default=False)


def _holds_other_block(value: Any, children: set[int]) -> bool:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(_holds_other_block(item, children) for item in items)
    return isinstance(value, Block) and id(value) not in children


class Block(Documented):
    """A layer or a model. A subclass defines ``forward``.

    A Block that is assigned as an attribute becomes a child, and a Parameter becomes one of its
    own. Make children inside ``with self.name_scope():`` to have their names start with this
    block's.

    Args:
        prefix: What the names of its parameters start with. By default the class's name and a
            number, as in ``dense0_``.
        params: Another block's ``params`` or ``collect_params()``, to share that block's weights.

    Example:
        >>> class Residual(mx.gluon.Block):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.dense = mx.gluon.nn.Dense(4)
        ...     def forward(self, x):
        ...         return x + self.dense(x)
        >>> net = Residual()
        >>> net.initialize()
        >>> net(mx.nd.ones((2, 4))).shape
        (2, 4)
    """

    # Whether it is a HybridBlock in the style of MXNet 2.0.
    _has_own_forward = False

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
        if self._has_own_forward and value is not old:
            refuse(f"it assigns to self.{name}")
        if isinstance(old, Block | Parameter) and not isinstance(value, type(old)):
            raise TypeError(
                f"{name!r} is a {type(old).__name__}, and cannot become a {type(value).__name__}"
            )
        if isinstance(value, Block | Parameter) and "_reg_params" not in vars(self):
            raise AttributeError(f"call super().__init__() before assigning {name!r}")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            if (replaced := self._reg_params.get(name, value)) is not value:
                self._params._replace(replaced, value)
                self._clear_cached_op()
            self._reg_params[name] = value
        super().__setattr__(name, value)

    def _clear_cached_op(self) -> None:
        """Forget what has been traced."""

    def _tree_has_own_forward(self) -> bool:
        children = self._children.values()
        return self._has_own_forward or any(child._tree_has_own_forward() for child in children)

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

    def _repr_html_(self) -> str | None:
        from ...notebook import _display

        return _display.of_block(self)

    def __repr__(self) -> str:
        lines = "".join(f"\n({key}): {child!r}" for key, child in self._children.items())
        indented = lines.replace("\n", "\n  ")
        return f"{type(self).__name__}({indented}\n)" if lines else type(self).__name__

    def _alias(self) -> str:
        """The word that automatic prefixes start with."""
        return type(self).__name__.lower()

    @property
    def prefix(self) -> str:
        """What the names of its parameters and children start with."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix without its final underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """This block's own parameters, without its children's."""
        for attribute, parameter in getattr(self, "_reg_params", {}).items():
            if parameter._is_loose:
                self._params._adopt(attribute, parameter)
        return self._params

    def name_scope(self) -> _BlockScope:
        """Return a ``with`` block in which new blocks are named after this one."""
        return self._scope

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Adopt a block that is not an attribute.

        Args:
            block: The child.
            name: Its key in saved files. By default its position.
        """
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
        """Return the parameters of this block and of all its descendants.

        A parameter is found by its name, or by its path as in MXNet 2.0: "features.0.weight".

        Args:
            select: A regular expression that keeps only the names that it matches at their start,
                such as ".*weight". If it matches none, it is tried on the paths.
        """
        self._warn_of_unregistered_blocks()
        found = ParameterDict(self._params.prefix)
        found._owner = self
        is_root, token = not _collecting.get(), _collecting.set(True)
        try:
            found.update({n: p for n, p in self.params.items() if re.match(select or "", n)})
            for child in self._children.values():
                found.update(child.collect_params(select))
        except SameNameError:
            if not (is_root and self._tree_has_own_forward()):
                raise
            found._params.clear()  # copies of a block, which 2.0 tells apart by their paths
            select = select or ".*"
        finally:
            _collecting.reset(token)
        if is_root and select and not found.keys():
            paths = self._parameters_by_path().items()
            found.update({path: p for path, p in paths if re.match(select, path)})
        return found

    def _places(self, path: str = "") -> Iterator[tuple[str, Block, str]]:
        """Yield each parameter's path as in 2.0, with its block and its attribute there."""
        yield from ((path + name, self, name) for name in self._reg_params)
        for name, child in self._children.items():
            yield from child._places(f"{path}{name}.")

    def _parameters_by_path(self) -> dict[str, Parameter]:
        return {path: block._reg_params[name] for path, block, name in self._places()}

    def share_parameters(self, shared: Any) -> Block:
        """Use another block's parameters in place of those with the same paths. Returns this block.

        Args:
            shared: The other block's ``collect_params()``.
        """
        by_path = shared._by_path() if isinstance(shared, ParameterDict) else dict(shared or {})
        places = {path: (block, name) for path, block, name in self._places()}
        if extra := by_path.keys() - places.keys():
            warnings.warn(f"{type(self).__name__} has no {sorted(extra)} to share", stacklevel=2)
        for path in by_path.keys() & places.keys():
            setattr(*places[path], by_path[path])
        return self.apply(lambda block: block._clear_cached_op())

    def zero_grad(self) -> None:
        """Clear every gradient of the tree."""
        self.collect_params().zero_grad()

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter of the tree.

        Args:
            name: The attribute, such as "grad_req" or "lr_mult".
            value: Its new value.
        """
        self.collect_params().setattr(name, value)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move the tree's parameters to other devices.

        Args:
            ctx: A device, or a list of them.
        """
        self.collect_params().reset_ctx(ctx)

    reset_device = takes_device(reset_ctx)

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Return the parameters by their paths of attributes, such as "features.0.weight"."""
        path = prefix and f"{prefix}."
        found = {path + name: parameter for name, parameter in self._reg_params.items()}
        for name, child in self._children.items():
            found |= child._collect_params_with_prefix(path + name)
        return found

    def save_parameters(self, filename: FileName, deduplicate: bool = False) -> None:
        """Write the values by their paths, so that a model of the same structure can load them.

        Args:
            filename: The file to write. If writing fails, an earlier file stays.
            deduplicate: Write a shared parameter under one path only.
        """
        paths = self._collect_params_with_prefix()
        last_path = {parameter: path for path, parameter in paths.items()}
        chosen = last_path.values() if deduplicate else paths
        nd.save(filename, {path: paths[path]._reduce() for path in chosen})

    @shares_arguments(ParameterDict.load)
    @takes_device
    def load_parameters(
        self,
        filename: FileName,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read a file from ``save_parameters``, ``save_params`` or ``export``."""
        options = ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        self._restore(nd.load(filename), filename, *options)

    @shares_arguments(ParameterDict.load_dict)
    @takes_device
    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Take the values of the parameters from a dict of arrays."""
        options = ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        self._restore(param_dict, "the dict", *options)

    def _restore(self, saved: Any, source: Any, *options: Any) -> None:
        arrays = named_arrays(saved, source)
        self._convert_saved(arrays, "")
        by_name = dict(self.collect_params().items())
        by_suffix = {name.removeprefix(self.prefix): p for name, p in by_name.items()}
        namings = self._collect_params_with_prefix(), by_suffix, by_name
        best = max(namings, key=lambda names: len(names.keys() & arrays.keys()))
        restore(best, arrays, source, *options)

    def _convert_saved(self, arrays: dict[str, Any], path: str) -> None:
        """Change what MXNet 2.0 saved under this block's path to what its parameters are here."""
        for name, child in self._children.items():
            child._convert_saved(arrays, f"{path}{name}.")

    def save_params(self, filename: FileName) -> None:
        """Write the values by their names, less this block's prefix. Deprecated.

        Args:
            filename: The file to write.
        """
        warnings.warn("save_params is deprecated: use save_parameters or export", stacklevel=2)
        self.collect_params().save(filename, self.prefix)

    @shares_arguments(ParameterDict.load)
    def load_params(
        self,
        filename: FileName,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The deprecated name of ``load_parameters``."""
        warnings.warn("load_params is deprecated: use load_parameters", stacklevel=2)
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def save(self, prefix: FileName) -> None:
        """Write the structure to ``prefix-model.json``, the values to ``prefix-model.params``.

        Args:
            prefix: The path that both names start with.
        """
        values, layout = (f"{os.fspath(prefix)}-model.{end}" for end in ("params", "json"))
        with together(values, layout):
            self.save_parameters(values)
            with replacing(layout) as file:
                file.write(json.dumps(structure.describe(self)).encode())

    def load(self, prefix: FileName) -> None:
        """Read what ``save`` wrote into a model that was built in the same way, whatever its names.

        The blocks that were hybridized then are so again.

        Args:
            prefix: What was given to ``save``.
        """
        saved = json.loads(local_path(f"{os.fspath(prefix)}-model.json").read_bytes())
        for block, entry in list(structure.match(self, saved)):
            structure.adopt(block, entry)
        self.load_parameters(f"{os.fspath(prefix)}-model.params")

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Watch the result of each operator inside the hybridized blocks.

        Args:
            callback: Called as ``callback(name, operator, handle)``. The names are bytes, and
                ``NDArray(handle)`` is the array.
            monitor_all: Report the inputs too.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Have a function called before each ``forward``, until the returned handle is detached.

        Args:
            hook: Called as ``hook(block, inputs)``.
        """
        (handle := HookHandle()).attach(self._forward_pre_hooks, hook)
        return handle

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Have a function called after each ``forward``, until the returned handle is detached.

        Args:
            hook: Called as ``hook(block, inputs, output)``.
        """
        (handle := HookHandle()).attach(self._forward_hooks, hook)
        return handle

    def apply(self, fn: Callable[[Block], Any]) -> Block:
        """Call a function on every block of the tree, children first, and return this one.

        Args:
            fn: Takes a block.
        """
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    @shares_arguments(ParameterDict.initialize)
    @takes_device
    def initialize(
        self,
        init: InitializerLike = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give every parameter of the tree its first value.

        A parameter whose shape is not known yet gets its value during the first call.
        """
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Have the HybridBlocks of the tree run as compiled graphs, or eagerly again.

        Args:
            active: False goes back to running eagerly.
            **kwargs: Passed to each ``HybridBlock.hybridize``.
        """
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: DType) -> None:
        """Change the dtype of the whole tree's parameters.

        Args:
            dtype: The new type, such as "float16".
        """
        for part in (*self._children.values(), *self.params.values()):
            part.cast(dtype)

    def summary(self, *inputs: Any) -> None:
        """Print each layer's output shape and number of parameters.

        Args:
            *inputs: A batch to run the block on.
        """
        print(summarize(self, inputs))

    def __call__(self, *args: Any) -> Any:
        # The copies let a hook detach itself.
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        output = self._call_own_forward(args) if self._has_own_forward else self.forward(*args)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output

    def _call_own_forward(self, args: Sequence[Any]) -> Any:
        return self.forward(*args)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output from arrays. Call the block itself, which also runs its hooks.

        Args:
            *args: The inputs.
            **kwargs: Whatever else a subclass takes.
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward")
