"""A metric's sums, which stay on a GPU until they are read, so that no batch waits for them."""

from typing import Any

from . import ndarray as nd
from .ndarray import NDArray


def on_gpu(*arrays: Any) -> list[NDArray]:
    """The arrays on the GPU of the last, apart from the tape. Empty if that is not on one."""
    if not all(isinstance(x, NDArray) and x.stype == "default" and x.size for x in arrays):
        return []
    home = arrays[-1].context
    if home.device_type != "gpu":
        return []
    return [x.detach().as_nd_ndarray().as_in_context(home) for x in arrays]


class Total:
    """An attribute that first takes in what is pending."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, metric: Any, owner: type | None = None) -> Any:
        if metric is None:
            return self
        metric._settle()
        if self._name not in vars(metric):
            raise AttributeError(self._name)
        return vars(metric)[self._name]

    def __set__(self, metric: Any, value: Any) -> None:
        metric._settle()
        vars(metric)[self._name] = value


class Totals:
    """The sum and the count since each kind of reset."""

    sum_metric, num_inst = Total(), Total()
    global_sum_metric, global_num_inst = Total(), Total()

    def _add(self, total: Any, count: Any) -> None:
        self.sum_metric += total
        self.global_sum_metric += total
        self.num_inst += count
        self.global_num_inst += count

    def _add_later(self, terms: NDArray, count: Any = None, strays: NDArray | None = None) -> None:
        """Add the sum of some terms. `count` is a number or flags, and by default their number.

        `strays` flags the labels that name no class.
        """
        pending = vars(self).setdefault("_pending", {})
        parts = {"total": terms, "count": terms.size if count is None else count, "strays": strays}
        for kind, part in parts.items():
            if isinstance(part, NDArray):
                part = nd.sum(part.astype("float64", copy=False))
            key = terms.context, kind
            if part is not None:
                pending[key] = pending[key] + part if key in pending else part

    def _settle(self) -> None:
        if not (pending := vars(self).pop("_pending", None)):
            return
        sums = dict.fromkeys(("total", "count", "strays"), 0.0)
        for (_, kind), part in pending.items():
            sums[kind] += float(part.asscalar()) if isinstance(part, NDArray) else part
        if sums["strays"]:
            raise IndexError(f"{type(self).__name__}: {sums['strays']:.0f} labels name no class")
        self._add(sums["total"], round(sums["count"]))
