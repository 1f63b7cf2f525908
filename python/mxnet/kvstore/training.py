"""How a training loop chooses a store and steps through it. ``mx.model`` has these names too."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .. import _core
from ..ndarray import NDArray
from ..optimizer import Updater
from ..optimizer.updater import update_by_device
from .base import KVStoreBase, create
from .kvstore import KVStore

# For each parameter, its array on each device.
Replicas = Sequence[Sequence[Any]]

# Above this many elements, 1.9.1 finds an update on the CPU slower than one on each device.
_LARGEST_LOCAL_UPDATE = 1 << 24


def _create_kvstore(
    kvstore: Any, num_device: int, arg_params: Mapping[str, NDArray]
) -> tuple[Any, bool]:
    """Return the store, or None if none is needed, and whether it should run the optimizer."""
    if not isinstance(kvstore, str | KVStoreBase | None):
        raise TypeError(f"kvstore is a name, a store or None, not {type(kvstore).__name__}")
    wanted = _core.environment_flag("MXNET_UPDATE_ON_KVSTORE", True)
    if kvstore == "local" and any(a.size > _LARGEST_LOCAL_UPDATE for a in arg_params.values()):
        wanted = False
    if isinstance(kvstore, str):
        alone = num_device == 1 and "dist" not in kvstore
        kvstore = None if alone and kvstore not in KVStoreBase.kv_registry else create(kvstore)
    return kvstore, kvstore is not None and wanted and kvstore.is_capable(KVStoreBase.OPTIMIZER)


def _initialize_kvstore(
    kvstore: Any,
    param_arrays: Replicas,
    arg_params: Mapping[str, NDArray],
    param_names: Sequence[str],
    update_on_kvstore: bool,
) -> None:
    for name, replicas in zip(param_names, param_arrays, strict=True):
        if isinstance(kvstore, KVStore):
            kvstore._keep(name, arg_params[name])
            kvstore._share(name, replicas)
            if update_on_kvstore and replicas[0].stype == "default":
                kvstore.pull(name, replicas)
        else:
            kvstore.broadcast(name, arg_params[name], replicas)


def _trained(keys: Sequence[Any], weights: Replicas, grads: Replicas) -> Iterator[tuple[Any, ...]]:
    return (row for row in zip(keys, weights, grads, strict=True) if row[2][0] is not None)


def all_reduce(kvstore: Any, keys: Sequence[Any], parts: Replicas, outs: Replicas) -> None:
    """Leave the sum of each key's ``parts`` in all its ``outs``, dense or sparse."""
    if isinstance(kvstore, KVStore):
        return kvstore._all_reduce(keys, parts, outs)
    for row in zip(keys, parts, outs, strict=True):
        kvstore.pushpull(*row)


def _update_params_on_kvstore(
    param_arrays: Replicas, grad_arrays: Replicas, kvstore: Any, param_names: Sequence[Any]
) -> None:
    """Have the store's optimizer take a step, and fetch the dense weights."""
    rows = list(_trained(param_names, param_arrays, grad_arrays))
    if not isinstance(kvstore, KVStore):
        for position, (key, weights, grads) in enumerate(rows):
            kvstore.pushpull(key, grads, weights, priority=-position)
        return
    keys, gradients = [key for key, _, _ in rows], [grads for _, _, grads in rows]
    kvstore._push(keys, gradients, in_place=kvstore.num_workers > 1)
    for key, weights, _ in rows:
        if weights[0].stype == "default":
            kvstore.pull(key, weights)


def _update_params(
    param_arrays: Replicas,
    grad_arrays: Replicas,
    updater: Updater,
    num_device: int,
    kvstore: Any = None,
    param_names: Any = None,
    positions: Sequence[int] | None = None,
) -> None:
    """Sum the gradients if there is a store, and update each device's weights apart.

    The states of parameter ``positions[i]`` have the keys from ``positions[i] * num_device`` on.
    """
    trained = list(_trained(range(len(param_arrays)), param_arrays, grad_arrays))
    if kvstore is not None:
        gradients = [grads for _, _, grads in trained]
        all_reduce(kvstore, [param_names[i] for i, _, _ in trained], gradients, gradients)
    rows = []
    for i, weights, grads in trained:
        first = (i if positions is None else positions[i]) * num_device
        rows += [(first + k, grads[k], weights[k]) for k in range(num_device)]
    update_by_device(updater, rows)
