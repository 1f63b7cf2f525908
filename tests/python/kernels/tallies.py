"""Tells which of the CPU's kernels a test has run. The names are in src/backend/cpu/tally.cc."""

from contextlib import contextmanager

from mxnet import _core, nd


@contextmanager
def running(*names, without=()):
    """Fail unless each of `names` runs inside, and none of `without`."""
    before = _core.kernel_tallies()
    yield
    nd.waitall()
    after = _core.kernel_tallies()
    assert [name for name in [*names, *without] if after[name] > before[name]] == list(names)
